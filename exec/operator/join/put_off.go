package join

import (
	"math"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/internal/vec"
)

// canPutOff reports whether a side's rows may wait in a backlog: nothing but a probe looks at them until the watermark frees them.
func (j *hashJoin) canPutOff(side int) bool {
	in, settings := &j.in[side], j.env.Settings
	return j.final && in.latest != math.MaxInt64 && !in.updating && !j.preserves(side) && !j.keysDecide() &&
		settings.StateTTL == 0 && !settings.AllChanges()
}

// joinAndPutOff is join for a side that has a backlog.
func (j *hashJoin) joinAndPutOff(side int, rows *vec.Batch) error {
	in, p := &j.in[side], j.pairers[side]
	keys, err := j.stored.Look(rows, in.keys)
	if err != nil {
		return err
	}
	p.begin(rows)
	j.never, j.kept = j.markUnmatchable(j.never, side, rows), j.kept[:0]
	first, last := operator.EndOfTime, operator.NoWatermark
	for i, time := range rows.Cols[in.time].Ints[:rows.Len] {
		switch {
		case j.never[i]:
			keys[i] = -1
		case j.isLate(time):
			j.env.Reject(operator.Late, rows, i)
			keys[i] = -1
		default:
			j.kept, first, last = append(j.kept, int32(i)), min(first, time), max(last, time)
		}
	}
	j.backlogs[side].add(rows, j.kept, j.stored.LastHashes(), operator.Later(first, in.reach), operator.Later(last, in.reach))
	if err := p.probe(j.stored, nil, keys); err != nil {
		return err
	}
	return j.flushAlone()
}

// storePutOff stores rows from a backlog, except those that the watermark has passed.
func (j *hashJoin) storePutOff(side int, rows *vec.Batch) error {
	in := &j.in[side]
	keys, err := j.stored.Add(rows, in.keys)
	if err != nil {
		return err
	}
	for i, key := range keys {
		j.stored.Warm(keys, i, side)
		time := rows.Cols[in.time].Ints[i]
		if freed := operator.Later(time, in.reach); freed > j.watermark {
			j.encoded = vec.EncodeRow(j.encoded[:0], rows.Cols, i)
			j.rows.Insert(j.stored.List(key, side), time, nil, j.encoded)
			j.stored.WakeBy(key, freed)
		}
	}
	for _, key := range keys {
		j.stored.DropIfEmpty(key)
	}
	return nil
}
