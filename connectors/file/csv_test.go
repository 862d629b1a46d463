package file

import (
	"slices"
	"strings"
	"testing"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/internal/types"
)

func TestCSVAsPeopleSaveIt(t *testing.T) {
	for name, content := range map[string]string{
		"clean":    "name,total,day\n\"a, \"\"b\"\"\",1234.50,2024-01-31\nc,,2024-02-01\n",
		"windows":  "\uFEFFname,total,day\r\n\"a, \"\"b\"\"\",\"1,234.50\",1/31/2024\r\n,,\r\n\r\nc,N/A,2/1/24",
		"old mac":  "name,total,day\r\"a, \"\"b\"\"\",1234.50,31/01/2024\rc,,01/02/2024\r",
		"comments": "# made by x, v2, at noon\n# for y, z, w\nname,total,day\n\"a, \"\"b\"\"\",1234.50,2024-01-31\nc,,2024-02-01\n",
		"german":   "sep=;\nname;total;day\n\"a, \"\"b\"\"\";1.234,50;31.01.2024\nc;;01.02.2024\n",
		"titled":   "Sales report;;;\n\nname;total;day;\n\"a, \"\"b\"\"\";1 234,50;31-Jan-2024;\nc;;Feb 1, 2024;\n",
		"accounts": "name,total,day\n,EUR,\n\"a, \"\"b\"\"\",１２３４．５０,2024-01-31\nc,#DIV/0!,2024-02-01\nTotal,1234.50,\n",
		"tabs":     "name\ttotal\tday\na, \"b\"\t1234.50\t2024/01/31\nname\ttotal\tday\nc\t\t2024/2/1\n",
		"padded":   "name | total | day\n \"a, \"\"b\"\"\" | 1234.50 | 2024-01-31\nc | | 2024-02-01\n",
		"quoted":   `"name","total","day"` + "\n" + `"a, ""b""","1234.50","2024-01-31"` + "\n" + `"c","","2024-02-01"` + "\n",
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, "data.csv", content)
			q := newQuery(t, "data.csv")
			must(t, q.start())
			expect(t, []string{q.columns()}, "name varchar, total decimal(18,2), day date")
			expectAnywhere(t, func() *query { return newQuery(t, "data.csv") }, `"a, \"b\"" 1234.50 "2024-01-31"`, `"c" null "2024-02-01"`)
		})
	}
}

func TestCSVColumns(t *testing.T) {
	for content, want := range map[string]string{
		"zip,phone,ok,at\n01234,+15550100,TRUE,1/31/2024 1:05 PM\n": "zip varchar, phone varchar, ok boolean, at timestamp(3)",
		"a,A,,version\n1,2,3,1.2.24\n":                              "a bigint, A_2 bigint, _col2 bigint, version varchar",
		"x,1\ny,2\n":                                                "_col0 varchar, _col1 bigint",
		"land,2023,2024\nx,1,2\n":                                   "land varchar, 2023 bigint, 2024 bigint",
		"note\nhello, world\nplain\nmore\n":                         "note varchar",
		"a,b,c,d\n(1.5),2-,-inf,(012)\n":                            "a decimal(18,1), b bigint, c double, d varchar",
		"# a,b\n1,2\n":                                              "# a bigint, b bigint",
		"# a,b\n1,2000\n2,5\n":                                      "# a bigint, b bigint",
		"# of items,b\nunknown,5\n3,4\n":                            "# of items varchar, b bigint",
		"# a,b\n# 1,x\n# 2,y\n":                                     "# a varchar, b varchar",
		"a,b\n":                                                     "a varchar, b varchar",
	} {
		inFolder(t, "data.csv", content)
		q := newQuery(t, "data.csv")
		must(t, q.start())
		expect(t, []string{q.columns()}, want)
	}
}

func TestCSVAmbiguity(t *testing.T) {
	inFolder(t, "d.csv", "day\n01/02/2024\n", "n.csv", "k;n\na;1.234\n")
	expect(t, newQuery(t, "d.csv").all(), "error: column day has dates such as 01/02/2024, which could have the day or the month first")
	expect(t, newQuery(t, "d.csv", "date_order", "mdy").all(), `"2024-01-02"`)
	expect(t, newQuery(t, "n.csv").all(), "error: column n has numbers such as 1.234, whose mark could start a fraction or group thousands")
	expect(t, newQuery(t, "n.csv", "decimal_mark", ",").all(), `"a" 1234`)
}

func TestCSVQuoting(t *testing.T) {
	inFolder(t, "mac.csv", "a,b\r1,\"x\ny\"\r2,\"p\nq\"\r",
		"spark.csv", `a,b`+"\n"+`1,"say \"hi\",`+"\n"+`\\"`+"\n"+`2,c:\d`+"\n",
		"dump.tsv", "a\tb\n1\t\"Al\" live\n2\t\"open\n3\t\"\n")
	expectAnywhere(t, func() *query { return newQuery(t, "mac.csv") }, `1 "x\ny"`, `2 "p\nq"`)
	expectAnywhere(t, func() *query { return newQuery(t, "spark.csv", "quoting", "backslash") }, `1 "say \"hi\",\n\\"`, `2 "c:\\d"`)
	expectAnywhere(t, func() *query { return newQuery(t, "dump.tsv", "quoting", "none") }, `1 "\"Al\" live"`, `2 "\"open"`, `3 "\""`)
}

func TestCSVFilesKeepTheirOwnDialects(t *testing.T) {
	inFolder(t, "1.csv", "1,2\n3,4\n", "2.csv", "5;6;7\n8;9;10\n")
	expect(t, newQuery(t, "*.csv").all(), "1 2 null", "3 4 null", "5 6 7", "8 9 10")
}

func TestOtherFormatsAreNamed(t *testing.T) {
	inFolder(t, "a.xlsx", "PK\x03\x04")
	expect(t, newQuery(t, "a.xlsx").all(), "error: cannot read a.xlsx: the format .xlsx is not supported")
}

func TestCSVBadRows(t *testing.T) {
	const hint = "; if the file does not double its quotes, give quoting = 'backslash' or 'none'"
	inFolder(t, "a.csv", "k,n\n\"two\nlines\",1\nshort\n\"\",2\na,3,extra\n\"a\"b,4\n\xe9,5\n\"open,6\n")
	expectAnywhere(t, func() *query { return newQuery(t, "a.csv") },
		`"two\nlines" 1`, `"short" null ! a.csv:4: the row has 1 field, but there are 2 columns`, `"" 2`,
		`"a" 3 ! a.csv:6: the row has 3 fields, but there are 2 columns`, `null null ! a.csv:7: a field goes on after its closing quote`+hint,
		`null 5 ! a.csv:8: k is not valid UTF-8; for another character set, give one such as encoding = 'windows-1252'`,
		`null null ! a.csv:9: a quote is never closed`+hint)
	expect(t, newQuery(t, "a.csv", "encoding", "windows-1252").all()[5:6], `"é" 5`)
}

func TestCSVFilesMatchByName(t *testing.T) {
	inFolder(t, "1.csv", "a,b\n1,x\n", "2.csv", "B;c;A\ny;true;2\n", "plain.txt", "3,z\n")
	expectAnywhere(t, func() *query { return newQuery(t, "*.csv") }, `1 "x" null`, `2 "y" true`)
	for want, q := range map[string]*query{`2.0 "y"`: newQuery(t, "2.csv"), `3.0 "z"`: newQuery(t, "plain.txt", "header", "false")} {
		q.spec.Columns = []catalog.Column{{Name: "a", Type: types.Double}, {Name: "b", Type: types.Varchar}}
		expect(t, q.all(), want)
	}
}

func TestCSVWidens(t *testing.T) {
	inFolder(t, "a.csv.gz", gzipped(t, "n\n"+strings.Repeat("1\n", sampleBytes)+"0.5\n"))
	q := newQuery(t, "a.csv.gz")
	q.all()
	q.table, q.fields, q.position = q.table.Inference.Widen(q.rejected), nil, nil
	expect(t, q.all()[sampleBytes-1:], "1.0", "0.5")
}

func TestCSVNarrowsPastStrayValues(t *testing.T) {
	inFolder(t, "a.csv", "k,n\na,oops\n7,1\nc,2.5\n")
	q := newQuery(t, "a.csv")
	must(t, q.start())
	narrowed := slices.Collect(q.table.Inference.Narrowed())
	if len(narrowed) != 1 {
		t.Fatalf("%d columns can be narrowed, want 1", len(narrowed))
	}
	q.table, q.fields = narrowed[0], nil
	expect(t, q.all(), `"a" null ! a.csv:2: n is "oops", which cannot be read as decimal(18,1)`, `"7" 1.0`, `"c" 2.5`)
	if q.table.Inference.Widen(q.rejected) != nil {
		t.Error("the column widened to text again")
	}
}

func TestCSVKeepsSavedTypes(t *testing.T) {
	inFolder(t, "1.csv", "n;day\n1,5;31/01/2024\n")
	first := newQuery(t, "*.csv")
	must(t, first.start())
	inFolder(t, "2.csv", "more;day;N\nx;01/02/2024;oops\ny;02/02/2024;1.000\n")
	q := newQuery(t, "*.csv")
	q.env.SavedTypes = map[string][]byte{"*.csv": first.table.SaveTypes()}
	expect(t, q.all(), `null "2024-02-01" "x" ! 2.csv:2: n is "oops", which cannot be read as decimal(18,1)`, `1000.0 "2024-02-02" "y"`)
}

func TestCSVIgnoresTypesSavedWithOtherOptions(t *testing.T) {
	inFolder(t, "a.csv", "a;b\n1;2\n")
	for _, options := range [][]string{{"header", "false"}, {"delimiter", "|"}, {"skip_lines", "1"}} {
		first := newQuery(t, "a.csv", options...)
		must(t, first.start())
		q := newQuery(t, "a.csv")
		q.env.SavedTypes = map[string][]byte{"a.csv": first.table.SaveTypes()}
		expect(t, q.all(), "1 2")
	}
}

func TestCSVPipelineWidensForEachRowAlone(t *testing.T) {
	inFolder(t, "a.csv", "k;m;n\n1;1;1\n")
	q := newQuery(t, "a.csv")
	q.env.SavedTypes = map[string][]byte{}
	must(t, q.start())
	appendTo(t, "a.csv", "oops;2;2\n3;1.234;3\n4;4;7,5\n")
	if q.all(); len(q.rejected) != 3 {
		t.Fatalf("%d rows were bad, want 3", len(q.rejected))
	}
	if q.table = q.table.Inference.Widen(q.rejected[2:]); q.table == nil {
		t.Fatal("the last row widens nothing")
	}
	expect(t, []string{q.columns()}, "k bigint, m bigint, n decimal(18,1)")
}

func TestCSVAmbiguityDoesNotStopAPipeline(t *testing.T) {
	inFolder(t, "a.csv", "k;n\na;1\n")
	q := newQuery(t, "a.csv")
	q.env.SavedTypes = map[string][]byte{}
	must(t, q.start())
	appendTo(t, "a.csv", "b;1.234\n")
	if q.all(); len(q.rejected) != 1 || q.table.Inference.Widen(q.rejected) != nil {
		t.Errorf("%d rows were bad, and should be one that widens nothing", len(q.rejected))
	}
}
