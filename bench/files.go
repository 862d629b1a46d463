package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	filterAndCount = "SELECT count(*) AS n FROM '%s' WHERE total > 100 AND status = 'shipped'"
	inAndOut       = "SELECT * FROM '%s' WHERE total > 100"
	someColumns    = "SELECT id, ts, customer, total * quantity AS amount, note FROM '%s' WHERE total > 100"
)

// rowShape is another way to write the same orders.
type rowShape struct {
	name, space string
	change      func(members []member, random *rand.Rand) []member
}

func replacing(pairs ...string) func([]member, *rand.Rand) []member {
	replacer := strings.NewReplacer(pairs...)
	return func(members []member, _ *rand.Rand) []member {
		for i := len(members) - 2; i < len(members); i++ {
			members[i].value = replacer.Replace(members[i].value)
		}
		return members
	}
}

var rowShapes = []rowShape{
	{"escapes", "", replacing("/p/", `\/p\/`, "door", `\"door\"`, "six", `six\n`, "please", `pl\u00e9ase`)},
	{"non-ASCII", "", replacing("door", "Tür", "gift", "贈り物", "please", "пожалуйста", "the", "thé", "six", "🕕")},
	{"spaces", " ", replacing()},
	{"nulls", "", func(members []member, random *rand.Rand) []member {
		for i := range members {
			if random.IntN(10) == 0 {
				members[i].value = "null"
			}
		}
		return members
	}},
	{"nesting", "", func(members []member, random *rand.Rand) []member {
		tags := `["` + strings.Join(words[:1+random.IntN(3)], `","`) + `"]`
		inner := string(appendObject(nil, append(slices.Clone(members[7:10]), member{"tags", tags}), ""))
		return append(members[:7], member{"delivery", inner}, members[10])
	}},
	{"two-orders", "", func(members []member, random *rand.Rand) []member {
		if random.IntN(2) == 0 {
			slices.Reverse(members)
		}
		return members
	}},
	{"shuffled", "", func(members []member, random *rand.Rand) []member {
		random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		return members
	}},
}

func runFiles(b *bench) error {
	duck, err := b.duckDB()
	if err != nil {
		return err
	}
	jq, err := b.tool("jq", "jq")
	if err != nil {
		return err
	}
	path, err := b.orders()
	if err != nil {
		return err
	}
	for _, job := range []struct{ title, sql, jq string }{
		{"filter and count", filterAndCount, `reduce (inputs | select(.total > 100 and .status == "shipped")) as $row (0; . + 1) | {n: .}`},
		{"in and out", inAndOut, `inputs | select(.total > 100)`},
		{"five columns out", someColumns, `inputs | select(.total > 100) | {id, ts, customer, amount: (.total * .quantity * 100 | round / 100), note}`},
	} {
		sql := fmt.Sprintf(job.sql, path)
		if _, err := b.compare(job.title, b.query(sql), duck(sql), contender{name: "jq", args: []string{jq, "-nc", job.jq, path}, slow: true}); err != nil {
			return err
		}
	}
	for _, shape := range rowShapes {
		if err := b.compareShape(shape, path, duck); err != nil {
			return err
		}
	}
	if _, err := b.compare("start-up", b.query("SELECT 1 AS one"), duck("SELECT 1 AS one")); err != nil {
		return err
	}
	return b.measureStall(path)
}

// compareShape also gives pulsq's time as a multiple of its time on the plain rows.
func (b *bench) compareShape(shape rowShape, plain string, duck func(string) contender) error {
	for _, job := range []struct{ title, sql string }{{"count", filterAndCount}, {"out", inAndOut}} {
		title := "shape " + shape.name + ", " + job.title
		if !b.wants(title) {
			continue
		}
		path, err := b.generate(shape.name, b.rows, func(dst []byte, random *rand.Rand, i int) []byte {
			return appendObject(dst, shape.change(newOrder(random, i, b.rows).members(), random), shape.space)
		})
		if err != nil {
			return err
		}
		sql := fmt.Sprintf(job.sql, path)
		costs, err := b.compare(title, b.query(sql), duck(sql))
		if err != nil {
			return err
		}
		var runs []cost
		for range b.runs {
			took, err := b.measure(b.query(fmt.Sprintf(job.sql, plain)), nil)
			if runs = append(runs, took); err != nil {
				return err
			}
		}
		report("pulsq on plain rows", median(runs), "(the shape costs "+ratios(costs[0], median(runs))+")")
	}
	return nil
}

// stalledReader takes nothing at first, like a pager that is waiting for a key.
type stalledReader struct{ stall sync.Once }

func (s *stalledReader) Write(p []byte) (int, error) {
	s.stall.Do(func() { time.Sleep(3 * time.Second) })
	return len(p), nil
}

func (b *bench) measureStall(path string) error {
	const title = "memory behind a pipe that stalls for 3 s"
	if !b.wants(title) {
		return nil
	}
	took, err := b.measure(b.query("SELECT * FROM '"+path+"'"), &stalledReader{})
	if err == nil {
		fmt.Println(title)
		report("pulsq", took, "")
	}
	return err
}
