package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/creack/pty"
)

// prompt is pulsq on a pseudo-terminal.
type prompt struct {
	command  *exec.Cmd
	terminal *os.File
	// shown is the last of what pulsq has written since a key was sent.
	shown []byte
}

func (b *bench) openPrompt(flags []string) (p *prompt, err error) {
	p = &prompt{command: exec.CommandContext(b.ctx, b.pulsq, append([]string{"--history-file", os.DevNull}, flags...)...)}
	p.command.Env = append(os.Environ(), "TERM=xterm-256color")
	if p.terminal, err = pty.StartWithSize(p.command, &pty.Winsize{Cols: 200, Rows: 50}); err != nil {
		return nil, err
	}
	const acceptsPastes = "\x1b[?2004h"
	if _, err := p.answer("", acceptsPastes); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// answer sends keys, reads until one of some texts is shown, and returns which.
func (p *prompt) answer(keys string, texts ...string) (string, error) {
	const kept, atOnce = 4 << 10, 64 << 10
	p.shown = slices.Grow(p.shown[:0], kept+atOnce)
	for _, err := p.terminal.WriteString(keys); ; {
		if err != nil {
			return "", fmt.Errorf("the prompt never showed %q: %w\n%q", texts, err, p.shown)
		}
		var n int
		p.shown = p.shown[:copy(p.shown, p.shown[max(len(p.shown)-kept, 0):])]
		n, err = p.terminal.Read(p.shown[len(p.shown):cap(p.shown)])
		p.shown = p.shown[:len(p.shown)+n]
		if i := slices.IndexFunc(texts, func(text string) bool { return bytes.Contains(p.shown, []byte(text)) }); i >= 0 {
			return texts[i], nil
		}
	}
}

func (p *prompt) close() *os.ProcessState {
	_ = p.command.Process.Kill()
	_ = p.command.Wait()
	_ = p.terminal.Close()
	return p.command.ProcessState
}

func pasted(statements string) string { return "\x1b[200~" + statements + ";\x1b[201~\r" }

var footer = regexp.MustCompile(`\r(?:\x1b\[[\d;]*m)*([\d,]+) rows?\b`)

// atPrompt enters the query, and another after it whose result marks the end.
func atPrompt(b *bench, sql string, flags []string) (cost, int, error) {
	forgetOwnPeak()
	start := time.Now()
	p, err := b.openPrompt(flags)
	if err != nil {
		return cost{}, 0, err
	}
	const mark = "THE END"
	_, err = p.answer(pasted(sql+"; SELECT upper('the end')"), mark)
	took := costOf(p.close(), start)
	before, _, _ := bytes.Cut(p.shown, []byte(mark))
	counts := footer.FindAllSubmatch(before, -1)
	if err != nil || len(counts) == 0 {
		return took, 0, errors.Join(err, fmt.Errorf("no count of rows in %q", before))
	}
	rows, err := strconv.Atoi(strings.ReplaceAll(string(counts[len(counts)-1][1]), ",", ""))
	return took, rows, err
}

// reportKeyLag pauses and resumes, over and over, while an updating table with millions of rows loads.
func (w *wide) reportKeyLag() error {
	for _, c := range []wideCase{
		{title: "key lag: a table in order of arrival", sql: "SELECT name, sum(n) FROM $millions GROUP BY name"},
		{title: "key lag: a sorted table", sql: "SELECT name, sum(n) AS s FROM $millions GROUP BY name ORDER BY s DESC, name"},
	} {
		if !w.wants(c.title) {
			continue
		}
		sql, err := w.large.expand(c.sql + " EMIT CHANGES")
		if err != nil {
			return err
		}
		lags, err := w.keyLags(sql)
		if err != nil {
			return fmt.Errorf("%s: %w", c.title, err)
		}
		slices.Sort(lags)
		fmt.Printf("%s: a median of %.1f ms and at most %.1f ms, over %d keys\n", c.title, 1e3*lags[len(lags)/2].Seconds(), 1e3*lags[len(lags)-1].Seconds(), len(lags))
	}
	return nil
}

func (b *bench) keyLags(sql string) (lags []time.Duration, _ error) {
	b, stop := b.within(5 * time.Minute)
	defer stop()
	p, err := b.openPrompt(nil)
	if err != nil {
		return nil, err
	}
	defer p.close()
	const paused, live = "space resume", "● live"
	running := []string{live, "space pause", "l skip"}
	press := func(texts ...string) (shown string) {
		if start := time.Now(); err == nil {
			shown, err = p.answer(" ", texts...)
			lags = append(lags, time.Since(start))
		}
		return shown
	}
	_, err = p.answer(pasted(sql), running...)
	for shown := ""; err == nil && shown != live; time.Sleep(20 * time.Millisecond) {
		press(paused)
		shown = press(running...)
	}
	return lags, err
}
