//go:build unix

package cmd

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/charmbracelet/x/vt"
)

func numberedRows(from, to int) string {
	var rows strings.Builder
	for n := from; n <= to; n++ {
		fmt.Fprintf(&rows, `{"n":%d,"text":"row %[1]d of the log that these tests follow"}`+"\n", n)
	}
	return rows.String()
}

func TestSuggestions(t *testing.T) {
	term := openPrompt(t)
	term.see(`No cluster is set(?s:.*)^  1  SELECT(?s:.*)^  2  SELECT(?s:.*)^  3  \\chart`)
	for i, shown := range []string{`caught up; now live`, `│ country │ orders │ +revenue │`, `┤[\x{2800}-\x{28ff} ]+`} {
		term.send("\x0c", strconv.Itoa(i+1), "\r")
		term.see(shown + `(?s:.*)● live`)
		term.send("q")
		term.see(`rows, stopped(?s:.*)>\z`)
	}
}

func TestFollowingUntilStopped(t *testing.T) {
	for name, key := range map[string]string{"q": "q", "Q": "Q", "Ctrl-C": ctrlC} {
		t.Run(name, func(t *testing.T) {
			term := openPrompt(t)
			term.write("log.jsonl", numberedRows(1, 2))
			term.send("SELECT n, text FROM 'log.jsonl' WHERE n <> 1 EMIT CHANGES;\r")
			term.see(`│ 2 │ row 2.*\n├─ caught up; now live ─+┤\n└─.*\n● live · 2 read · 1 matched`)
			term.write("log.jsonl", numberedRows(3, 3)+"{oops\n")
			term.see(`now live ─+┤\n(note.*\n)?│ 3 │ row 3`)
			term.see(`4 read · 2 matched · 1 undecodable`)
			term.send(key)
			term.see(`┘\n(note.*\n)?2 rows, stopped · read 4 rows, \d+ B · [\d.]+ m?s · [\d.]+ rows/s\s+(· )?1 undecodable.*\n\n\S+>\z`)
			term.run("SELECT 'still here';", `│ still here │`)
		})
	}
}

func TestUpdatingTableIsRedrawnInPlace(t *testing.T) {
	term := openPrompt(t)
	term.write("votes.jsonl", `{"who":"ant","n":5}`+"\n"+`{"who":"bee","n":7}`+"\n")
	term.send("SELECT who, sum(n) AS total FROM 'votes.jsonl' GROUP BY 1 ORDER BY 2 DESC EMIT CHANGES;\r")
	term.see(`│ bee │ +7 │\n│ ant │ +5 │\n└.*\n● live`)
	before := len(term.written())
	term.write("votes.jsonl", `{"who":"ant","n":1000}`+"\n")
	term.eventually("the changed cell to be marked", func() bool { return strings.Contains(term.written()[before:], "\x1b[1;33m1005") })
	term.see(`│ ant │ +1005 │\n│ bee │ +7 │\n└`)
	if drawn := term.written()[before:]; strings.Contains(drawn, "\x1b[1;33mant") || strings.Contains(drawn, "total") || strings.Contains(drawn, "\x1b[2J") {
		t.Errorf("more was redrawn than had changed: %q", drawn)
	}
	term.send("q")
	term.see(`CHANGES;\n┌.*\n│ who │ total │\n.*\n│ ant │ +1005 │\n│ bee │ +7 │\n└.*\n2 rows, stopped`)
}

func TestListingGoesOnWhenInferredColumnsChange(t *testing.T) {
	term := openPrompt(t)
	term.write("log.jsonl", `{"v":1}`+"\n")
	term.send("SELECT * FROM 'log.jsonl' EMIT CHANGES;\r")
	term.see(`● live`)
	term.write("log.jsonl", `{"v":2.5,"w":"new"}`+"\n")
	term.see(`│ 1 │\n(.*\n)+│ +v │ w +│\n.*\n│ 2\.5 │ new │\n└.*\n● live · 2 read · 2 matched`)
	term.send("q")
	term.see(`┘\n2 rows, stopped`)
}

func TestLiveTableStartsAgainWhenInferredColumnsChange(t *testing.T) {
	term := openPrompt(t)
	term.write("log.jsonl", `{"v":1}`+"\n")
	term.send("SELECT count(*) AS n, sum(v) AS total FROM 'log.jsonl' EMIT CHANGES;\r")
	term.see(`│ 1 │ +1 │\n└.*\n● live`)
	term.write("log.jsonl", `{"v":2.5}`+"\n")
	term.see(`CHANGES;\n┌.*\n.*\n.*\n│ 2 │ +3\.5 │\n└.*\n● live`)
}

func TestTallLiveTableScrolls(t *testing.T) {
	term := openPrompt(t)
	term.write("log.jsonl", numberedRows(1, 100))
	term.send("SELECT n, count(*) FROM 'log.jsonl' GROUP BY 1 ORDER BY 1 EMIT CHANGES;\r")
	term.see(`rows 1–17 of 100`)
	term.send(down, down)
	term.see(`┤\n│ +3 │(?s:.*)rows 3–19 of 100`)
	term.send(end)
	term.see(`│ 100 │.*\n└`)
	term.resize(80, 14)
	term.see(`rows 94–100 of 100`)
	term.send("q")
	term.see(`100 rows, stopped`)
	term.look(func(e *vt.Emulator) {
		if e.ScrollbackLen() < 90 {
			t.Errorf("the scrollback has only %d lines", e.ScrollbackLen())
		}
	})
}

func TestPauseAndScroll(t *testing.T) {
	term := openPrompt(t)
	term.write("log.jsonl", numberedRows(1, 100))
	term.send("SELECT * FROM 'log.jsonl' EMIT CHANGES;\r")
	term.see(`● live`)
	term.send(" ")
	term.see(`^paused`)
	term.write("log.jsonl", numberedRows(101, 101))
	term.send(pageUp)
	term.see(`\A┌.*\n│ +n │ text(?s:.*)rows 67–83 of 100`)
	term.send(home)
	term.see(`┤\n│ +1 │`)
	term.send(" ")
	term.see(`│ 100 │.*\n├─ caught up.*\n│ 101 │.*\n└.*\n● live`)
}

func TestFasterThanTheScreen(t *testing.T) {
	term := openPrompt(t)
	term.write("log.jsonl", numberedRows(1, 50_000))
	term.send("SELECT * FROM 'log.jsonl' EMIT CHANGES;\r")
	term.see(`├─ [\d,]+ rows not shown(?s:.*)│ 50000 │.*\n├─ caught up(?s:.*)● live · 50,000 read`)
	term.send("q")
	unseen := term.see(`note: ([\d,]+) rows not shown(?s:.*)50,000 rows, stopped`)[1]
	hidden, _ := strconv.Atoi(strings.ReplaceAll(unseen, ",", ""))
	if shown := strings.Count(term.written(), "of the log"); hidden == 0 || shown+hidden < 50_000 || shown > 10_000 {
		t.Errorf("%d rows were drawn and %d said to be left out", shown, hidden)
	}
}

func TestSnapshotShowsEveryRow(t *testing.T) {
	term := openPrompt(t)
	term.write("log.jsonl", numberedRows(1, 3000))
	term.run("SELECT * FROM 'log.jsonl';", `3,000 rows · read`)
	if shown := strings.Count(term.written(), "of the log"); shown != 3000 {
		t.Errorf("%d rows were drawn", shown)
	}
}

func TestTablesFitTheTerminal(t *testing.T) {
	term := openPrompt(t)
	const two = " FROM (VALUES 1, 2);"
	term.run("SELECT 12345678901234567890.5 AS big, rpad('a', 200, 'b') AS long, chr(27) || '[2J' AS sly"+two,
		`^│ 12345678901234567890\.5 │ ab{39}… │ \\x1b\[2J │$`)
	wide := "SELECT now() AS a, now() AS b, now() AS c, 'last' AS d" + two
	term.run(wide, `── row 2 ─+\na │ .*\nb │ .*\nc │ .*\nd │ last`)
	term.run(`\x off`, `as a table`)
	term.run(wide, `│ a +│ b +│\n(?s:.*)2 columns not shown`)
	term.run(`\x`, `one field to a line`)
	term.run("SELECT 1 AS n;", `── row 1 ─+\nn │ 1`)
	term.run(`\x auto`, `if they fit`)
	term.run("SELECT rpad('a', 100, 'b') || 'end' AS lone;", `lone │ ab+\n +│ b+end`)
}

func TestCommands(t *testing.T) {
	term := openPrompt(t)
	term.run(`\?`, `\\sample TABLE`)
	term.run("help", `Ctrl-R`)
	term.run(`\h tumble`, `tumble\(table, time, size\)(?s:.*)  SELECT window_start`)
	term.run(`\h upper`, `upper\(varchar\) → varchar`)
	term.run(`\h on_error`, `One of null, skip, fail`)
	term.run(`\h tumbl`, `did you mean tumble\?`)
	term.run(`\smaple views`, `did you mean \\sample\?`)
	term.run(`\d`, `│ purchases +│`)
	term.run(`\d purchases`, `│ shipping\.city +│ varchar(?s:.*)__publish_time__`)
	term.run(`\timing off`, `Timing is off`)
	term.run("SELECT 1;", `^1 row$`)
	term.run(`\format jsonl`, `is jsonl`)
	term.run("SELECT chr(155) AS c;", `^\{"c":"\\u009b"\}$`)

	term.write("script.sql", "CREATE VIEW v AS SELECT 7 AS n;\n\\o out.csv\nSELECT * FROM v;\n\\o\nSELECT m FROM v;")
	term.run(`\i script.sql`, `at script.sql:5:8`)
	if got := term.read("out.csv"); got != "n\n7\n" {
		t.Errorf("out.csv has %q", got)
	}
	term.write("loop.sql", `\i loop.sql`)
	term.run(`\i loop.sql`, `nested more than`)
	term.run("USE system.runtime;", `USE`)
	term.see(`^system.runtime>\z`)
}

func TestSample(t *testing.T) {
	term := openPrompt(t)
	term.send("\\sample views\r")
	term.see(`● live.* [1-9]\d* not shown`)
	term.send("q")
	read := term.see(`stopped · read (\d+) rows`)[1]
	if rows, _ := strconv.Atoi(read); rows < 5 {
		t.Errorf("it read %d rows", rows)
	}
}

func TestCharts(t *testing.T) {
	term := openPrompt(t)
	term.write("votes.jsonl", `{"who":"ant","n":10}`+"\n"+`{"who":"bee","n":5}`+"\n")
	term.run("SELECT who, n FROM 'votes.jsonl';", `2 rows`)
	term.run(`\chart`, `^ant  10 █{72}\nbee   5 █{36}$`)
	term.send("\\chart bars SELECT who, sum(n) AS n\rFROM 'votes.jsonl' GROUP BY 1 EMIT CHANGES;\r")
	term.see(`● live`)
	term.write("votes.jsonl", `{"who":"bee","n":15}`+"\n")
	term.see(`^ant  10 █{36}\nbee  20 █{72}\n● live`)
	term.send("q")
	term.ready()
	term.run(`\chart SELECT 'text';`, `no numeric column`)
}

func TestScriptOnATerminal(t *testing.T) {
	t.Parallel()
	cmd := command(t, "--follow", "-e", "SELECT 'first' AS a; SELECT count(*) AS n FROM 'log.jsonl'")
	appendTo(t, filepath.Join(cmd.Dir, "log.jsonl"), numberedRows(1, 1))
	term := openTerminal(t, cmd)
	term.see(`│ first │(?s:.*)│ 1 │`)
	term.write("log.jsonl", numberedRows(2, 2))
	term.see(`┤\n│ 2 │\n└`)
	term.send(ctrlC)
	wantExit(t, cmd, 130)
}

func TestLongScriptShowsProgress(t *testing.T) {
	t.Parallel()
	cmd := command(t, "-o", "csv", "-e", "SELECT count(*) AS n FROM stdin")
	data, feed, err := os.Pipe()
	must(t, err)
	defer data.Close()
	// The terminal can only become the program's own through its standard input, so a shell moves the pipe there.
	cmd.Args, cmd.Path, cmd.ExtraFiles = append([]string{"sh", "-c", `exec "$0" "$@" <&3`}, cmd.Args...), "/bin/sh", []*os.File{data}
	term := openTerminal(t, cmd)
	_, err = feed.WriteString(numberedRows(1, 5000))
	must(t, err)
	term.see(`reading .* · 5,000 read`)
	must(t, feed.Close())
	term.see(`\An\n5000\z`)
	wantExit(t, cmd, 0)
}

// expectNoLeak runs and cancels a followed query twice at one prompt and many times at another. The second may be left
// with only slack more goroutines and open files, sockets included, and neither with a temporary file.
func expectNoLeak(t *testing.T, queries, slack int, args []string, query string) {
	goroutines, files := leftAfter(t, 2, args, query)
	if moreGoroutines, moreFiles := leftAfter(t, queries, args, query); moreGoroutines > goroutines+slack || moreFiles > files+slack {
		t.Errorf("%d goroutines and %d open files are left after %d queries, and %d and %d after two", moreGoroutines, moreFiles, queries, goroutines, files)
	}
}

func leftAfter(t *testing.T, queries int, args []string, query string) (goroutines, files int) {
	cmd, temp := command(t, append(args, "--goroutine-profile", "goroutines")...), t.TempDir()
	cmd.Env = append(cmd.Env, "TMPDIR="+temp)
	term := openTerminal(t, cmd)
	term.ready()
	for i := range queries {
		before := len(term.written())
		since := func(text string) func() bool {
			return func() bool { return strings.Contains(term.written()[before:], text) }
		}
		term.send(query, "\r")
		// Most are cancelled once they are live, and some while they start.
		if i%4 > 0 {
			term.eventually("the query to be live", since("● live"))
		}
		term.send("q")
		term.eventually("the query to stop", since("stopped"))
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("the temporary folder has %v, %v", left, err)
	}
	if runtime.GOOS == "linux" {
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", cmd.Process.Pid))
		must(t, err)
		files = len(open)
	}
	term.send(ctrlD)
	wantExit(t, term.cmd, 0)
	_, err := fmt.Sscanf(term.read("goroutines"), "goroutine profile: total %d", &goroutines)
	must(t, err)
	t.Log(term.read("goroutines")) // shown if the test fails
	return goroutines, files
}

func TestCancelledQueriesLeaveNothing(t *testing.T) {
	t.Parallel()
	// A goroutine or two may be on their way out.
	expectNoLeak(t, 1000, 3, []string{"--set", "start=-1"}, "SELECT count(*) FROM views;")
	expectNoLeak(t, 12, 3, []string{"--set", "start=-100", "--set", "memory_limit=1kB"}, "SELECT id, count(*) FROM views GROUP BY id;")
}

func TestSavingAQueryAsAPipeline(t *testing.T) {
	term := openPrompt(t)
	term.write("log.jsonl", numberedRows(1, 2))
	term.send("SELECT DISTINCT n FROM 'log.jsonl';\r")
	term.see(`2 rows`)
	term.send("\\save seen\r")
	term.see(`grows without bound(?s:.*)pulsq pipeline run seen.sql`)
	term.send("\\save seen\r")
	term.see(`seen.sql already exists`)
	term.send("INSERT INTO 'copy.csv' SELECT n FROM 'log.jsonl';\r")
	term.see(`INSERT: 2 rows`)
}
