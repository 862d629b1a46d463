package csv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pulsq/pulsq/connectors/format/json"
	"github.com/pulsq/pulsq/internal/vec"
)

const (
	byteOrderMark = json.ByteOrderMark
	// headRecords is how many records are looked at to find the separator and the header.
	headRecords = 100
	// MaxColumns is how many columns a file may have.
	MaxColumns = 16384
)

// Options say what is otherwise detected.
type Options struct {
	// Separator is the only one to consider. Usual is the one to prefer.
	Separator, Usual byte
	Quoting          Quoting
	Header           *bool
	// SkipLines, if set, is the number of lines above the header or the first row.
	SkipLines   *int
	DateOrder   DateOrder
	DecimalMark DecimalMark
	// MaxRecord is how much of a second record is waited for. Past that the head is judged by the first alone.
	MaxRecord int
	// ByRecord says that the schema is widened with WidenFor, which must be given every record that a decoder refuses.
	ByRecord bool
}

// Head is what comes before a file's rows, and what that says of them.
type Head struct {
	dialect
	// Text is all of it: any byte order mark, titles, header and units.
	Text string
	// Titles counts the lines above the header that are not blank, unless Options.SkipLines was set.
	Titles int
	// Units is the line under the header that gives the columns' units, and Totals the last line if it sums the others.
	// Neither is a row.
	Units, Totals string
	// Headless is whether the first line was found to be a row like the others.
	Headless bool

	names  []string
	header string
	// quotesAll is whether the writer quotes every field, so that "" is NULL and not empty text.
	quotesAll bool
	// pads is whether the writer puts spaces around fields.
	pads bool
	// trims is whether the writer leaves out empty fields at the end of a record.
	trims bool
}

// row is a record at the start of a file.
type row struct {
	text       string
	fields     []field
	start, end int
	// width counts the fields up to the last that is not blank, and filled those that are not blank.
	width, filled int
	// broken is whether its quotes are wrong, so that it counts as one field.
	broken bool
}

func (d dialect) firstRows(data []byte, final bool) (rows []row) {
	start := 0
	for record, end := range d.walk(data, final) {
		r := row{text: vec.String(record), start: start, end: end}
		if start = end; d.isBlank(record) {
			continue
		}
		var err error
		if r.fields, err = d.split(nil, r.text); err != nil {
			r.fields, r.broken = []field{{text: r.text}}, true
		}
		for i, f := range r.fields {
			if !f.isBlank() {
				r.width, r.filled = i+1, r.filled+1
			}
		}
		if rows = append(rows, r); len(rows) == headRecords {
			break
		}
	}
	return rows
}

// commonest returns the measure that most rows have, the greater of equals, and how many have it.
func commonest(rows []row, measure func(row) int) (value, count int) {
	counts := map[int]int{}
	for _, r := range rows {
		n := measure(r)
		if counts[n]++; counts[n] > count || counts[n] == count && n > value {
			value, count = n, counts[n]
		}
	}
	return value, count
}

// findSeparator returns the separator that divides the most rows in the same way.
func findSeparator(d dialect, usual byte, data []byte, final bool) byte {
	best, bestScore := usual, 0
	for _, d.separator = range []byte{usual, '\t', ';', ',', '|'} {
		rows := d.firstRows(data, final)
		divided := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return len(r.fields) == 1 })
		if len(divided) == 0 || len(rows[0].fields) == 1 && (2*len(divided) < len(rows) || len(divided) == 1) {
			continue
		}
		width, alike := commonest(divided, func(r row) int { return len(r.fields) })
		if score := (len(divided)+alike)*MaxColumns + width; score > bestScore {
			best, bestScore = d.separator, score
		}
	}
	return best
}

// findLineEnd returns a carriage return if that alone ends most lines. Excel for the Mac then has line feeds within quotes.
func findLineEnd(data []byte) byte {
	returns, feeds, quoted := 0, 0, false
	for i, c := range data {
		switch {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '\n':
			feeds++
		case c == '\r' && i+1 < len(data) && data[i+1] != '\n' && data[i+1] != '\r':
			returns++
		}
	}
	if returns > 2*feeds {
		return '\r'
	}
	return '\n'
}

// Key is the same for two heads if their files' records are read alike.
func (h *Head) Key() string {
	return fmt.Sprintf("%v %v %v %v %q", h.dialect, h.quotesAll, h.pads, h.trims, h.names)
}

// ReadHead reads the start of a file, which is all of it if final. It returns nil if it needs more, or there are no rows.
func ReadHead(data []byte, final bool, options Options) (*Head, error) {
	h := &Head{dialect: dialect{options.Separator, findLineEnd(data), options.Quoting}}
	body := bytes.TrimPrefix(data, []byte(byteOrderMark))
	if line, rest, _ := bytes.Cut(body, []byte{h.lineEnd}); len(bytes.TrimSuffix(line, []byte{'\r'})) == len("sep=;") && bytes.HasPrefix(line, []byte("sep=")) {
		h.separator, body = line[len("sep=")], rest
	}
	for i := 0; options.SkipLines != nil && i < *options.SkipLines && len(body) > 0; i++ {
		_, body, _ = bytes.Cut(body, []byte{h.lineEnd})
	}
	if h.separator == 0 {
		h.separator = findSeparator(h.dialect, options.Usual, body, final)
	}
	rows := h.firstRows(body, final)
	if len(rows) == 0 || len(rows) == 1 && !final && len(data) < options.MaxRecord {
		return nil, nil
	}
	if options.SkipLines == nil {
		h.Titles = countTitles(rows)
	}
	rows = rows[h.Titles:]
	h.Headless = options.Header == nil && judgeFirst(rows) == isData
	end := rows[0].end
	if h.Headless || options.Header != nil && !*options.Header {
		end, h.names = rows[0].start, make([]string, len(rows[0].fields))
	} else if err := h.readHeader(rows); err != nil {
		return nil, err
	} else if options.SkipLines == nil && len(rows) > 2 && givesUnits(rows[1], rows[2:]) {
		end, h.Units = rows[1].end, strings.Clone(rows[1].text)
	}
	if len(h.names) > MaxColumns {
		return nil, fmt.Errorf("it has more than %d columns", MaxColumns)
	}
	h.Text = string(data[:len(data)-len(body)+end])
	h.nameColumns()
	h.findHabits(rows)
	return h, nil
}

// countTitles returns the number of rows before the first that is as wide as most, and mostly filled.
func countTitles(rows []row) int {
	width, _ := commonest(rows[min(1, len(rows)-1):], func(r row) int { return r.width })
	filled, _ := commonest(rows, func(r row) int { return r.filled })
	for i, r := range rows {
		if r.width >= width && 2*r.filled > filled && !isComment(r, width, rows[i+1:]) {
			return i
		}
	}
	return 0
}

// isComment reports whether a row starts with "# " and is not the header, which NumPy starts so too.
func isComment(r row, width int, below []row) bool {
	const mark = "# "
	if !strings.HasPrefix(r.text, mark) {
		return false
	}
	if r.width != width {
		return true
	}
	next := slices.IndexFunc(below, func(r row) bool { return !strings.HasPrefix(r.text, mark) })
	return next >= 0 && (next > 0 || judgeFirst(below) == isHeader)
}

// verdict is what the rows below the first say of it. Their columns may say both things, or neither.
type verdict uint8

const (
	isData verdict = 1 << iota
	isHeader
)

// judgeFirst goes by the columns that hold numbers or times: the first row is data if it has such in each of them.
// A year above other numbers may be a name or a value.
func judgeFirst(rows []row) (found verdict) {
	for c, first := range rows[0].fields {
		below := guessColumn(rows[1:], c)
		years := !slices.ContainsFunc(rows[1:], func(r row) bool { return c < len(r.fields) && !isYear(r.fields[c].text) })
		if below.count == 0 || below.isText() || first.isBlank() {
			continue
		}
		switch below.add(first.text); {
		case below.isText():
			found |= isHeader
		case isYear(first.text) && !years:
			found |= isHeader | isData
		default:
			found |= isData
		}
	}
	return found
}

func guessColumn(rows []row, c int) (g guess) {
	for _, r := range rows {
		if c < len(r.fields) {
			g.add(r.fields[c].text)
		}
	}
	return g
}

func isYear(s string) bool {
	n, err := strconv.Atoi(strings.TrimSpace(s))
	return err == nil && n >= 1900 && n <= 2100
}

func (h *Head) readHeader(rows []row) error {
	header := rows[0]
	if !utf8.ValidString(header.text) || strings.Contains(header.text, "\x00") {
		return errors.New("it is not text in UTF-8; for another character set, give one such as encoding = 'windows-1252'")
	}
	// Columns at the end with neither name nor values come from stray separators.
	width := header.width
	for _, r := range rows {
		width = max(width, min(r.width, len(header.fields)))
	}
	h.header = strings.Clone(header.text)
	for _, f := range header.fields[:width] {
		h.names = append(h.names, strings.Clone(strings.TrimSpace(h.value(f))))
	}
	return nil
}

// nameColumns gives every column a name that differs from the others in more than case.
func (h *Head) nameColumns() {
	taken := map[string]int{}
	for i, name := range h.names {
		if name == "" {
			name = "_col" + strconv.Itoa(i)
		}
		h.names[i] = name
		for base := strings.ToLower(name); taken[strings.ToLower(h.names[i])] > 0; {
			taken[base]++
			h.names[i] = name + "_" + strconv.Itoa(taken[base])
		}
		taken[strings.ToLower(h.names[i])] = 1
	}
}

func (h *Head) findHabits(rows []row) {
	h.quotesAll = true
	short, endsEmpty := 0, false
	for i, r := range rows {
		for _, f := range r.fields {
			h.quotesAll = h.quotesAll && f.quoted
			h.pads = h.pads || i == 0 && !f.quoted && !f.isBlank() && f.text != strings.TrimSpace(f.text)
		}
		if endsEmpty = endsEmpty || r.width < len(r.fields); len(r.fields) < len(h.names) && !r.broken {
			short++
		}
	}
	h.trims = short > 1 && !endsEmpty
}
