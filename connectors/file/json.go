package file

import (
	"context"
	"fmt"
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/connectors/format/json"
)

func (set *fileSet) describeJSON(ctx context.Context) (*catalog.Table, error) {
	if len(set.pinned) > 0 {
		return set.table(withPayloadColumns(set.pinned), jsonLayout{json.Typed(set.pinned)}), nil
	}
	if set.savedTypes != nil {
		schema, err := json.Restore(set.savedTypes)
		if err != nil {
			return nil, err
		}
		return set.jsonTable(schema), nil
	}
	var sample [][]byte
	entries := set.spread(maxSampledFiles)
	size := max(sampleBytes/len(entries), minFileSample) / 2
	for _, e := range entries {
		in, err := set.open(ctx, e)
		if err != nil {
			return nil, err
		}
		f := &jsonFramer{}
		records, end, err := set.sampleStart(in, f, size)
		if sample = append(sample, records...); f.Framing == json.ByLine {
			for _, piece := range sampleRest(in, end, size) {
				sample = slices.AppendSeq(sample, json.Lines(piece))
			}
		}
		if in.close(); err != nil {
			return nil, err
		}
	}
	if len(sample) == 0 {
		if err := set.foundNoRows(); err != nil {
			return nil, err
		}
	}
	set.noteMalformed(sample[:min(len(sample), 100)])
	return set.jsonTable(json.Infer(sample)), nil
}

// noteMalformed explains why a table lacks its columns, since a query that names one will fail before it reads a row.
func (set *fileSet) noteMalformed(records [][]byte) {
	var reasons []error
	for _, record := range records {
		if _, err := json.Check(record); err != nil {
			reasons = append(reasons, err)
		}
	}
	if 2*len(reasons) > len(records) {
		set.caveat = fmt.Sprintf("%s is mostly not JSON; its first bad row has %v", set.name(), reasons[0])
	}
}

func (set *fileSet) jsonTable(schema *json.Schema) *catalog.Table {
	table := set.table(withPayloadColumns(schema.Columns()), jsonLayout{schema})
	table.Inference, table.SaveTypes = rereading{schema.Inference(set.jsonTable), set}, schema.Save
	return table
}

type jsonLayout struct{ codec format.Codec }

func (l jsonLayout) open(s *scan, in *input, offset int64) (cursor, error) {
	d := s.decodersFor("", l.codec)
	if in.seekable() && in.size != unbounded {
		head := newBuffer(minFileSample)
		defer head.Release()
		n, _ := in.file.ReadAt(head.data[:min(minFileSample, in.size)], 0) // the cursor will report any failure
		if json.DetectFraming(head.data[:n], int64(n) == in.size) == json.ByLine {
			return &rangeCursor{in: in, offset: offset, chunkSize: int64(s.chunkSize), decoders: d}, nil
		}
	}
	f := &jsonFramer{unclosed: func() { s.notify("%s ends before its array is closed, so it may have been cut short", in.name) }}
	return s.newStreamCursor(in, offset, f, func() *decoders { return d }), nil
}

type jsonFramer struct {
	json.Framer
	// unclosed, if set, is called for a file that ends inside its outermost array.
	unclosed func()
}

func (f *jsonFramer) cut(data []byte, final bool) (records, int, error) {
	payloads, used := f.Cut(data, final)
	if final && f.InArray && f.unclosed != nil {
		f.unclosed()
	}
	return payloads, used, nil
}
