// Package view holds the operators that turn a stream into a table: latest(), recent() and filters that slide with the clock.
package view

import (
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// WriteKind is what a message does to its key.
type WriteKind uint8

// The kinds of write.
const (
	Ignore WriteKind = iota
	Put
	Delete
)

// anySerial is the serial of a Delete that takes whichever row its key has.
const anySerial = -1

// Write is the meaning of one message.
type Write struct {
	Kind WriteKind
	// Serial tells a Put from the others of its key. A Delete has that of the Put which it undoes.
	Serial int32
}

// Deletes reports whether a Delete undoes the Put with a serial.
func (w Write) Deletes(serial int32) bool { return w.Serial == anySerial || w.Serial == serial }

// Versions works out what each message of a table does to which key.
type Versions struct {
	rowstore.Parts
	env  *operator.Env
	spec plan.Versions
	// byMessage is used if rows are keyed by something other than the message key. Under each message key it has the
	// key of the row last written, whose Order is the serial and whose Count is the rows not yet retracted.
	byMessage          *rowstore.Keyed
	indirect, updating bool
	serial             int64

	writes  []Write
	keys    *vec.Batch
	all     []int
	picked  []*vec.Vector
	encoded []byte
}

// NewVersions returns the Versions of a node's rows.
func NewVersions(env *operator.Env, input plan.Node, spec plan.Versions) *Versions {
	columns := plan.Types(input)
	v := &Versions{env: env, spec: spec, all: plan.FirstColumns(len(spec.Key)), updating: input.Stream().Updating, keys: vec.NewBatch(operator.TypesAt(columns, spec.Key))}
	v.indirect = spec.Tombstone.Set && spec.MessageKey.Set && !slices.Equal(spec.Key, []int{spec.MessageKey.Column})
	v.byMessage = rowstore.NewKeyed(env, []*types.Type{types.Varchar}, 1, input.Stream().Live)
	v.Parts = rowstore.Parts{v.byMessage, rowstore.Numbers{&v.serial}}
	return v
}

// Resolve returns, for each row, its key's id in stored and what it does to that key. A retracted row is a Put too.
// Keys that are new are added, even for rows that are ignored. The results are borrowed until the next call.
func (v *Versions) Resolve(rows *vec.Batch, stored *rowstore.Keyed) (keys []int32, writes []Write, err error) {
	v.writes, v.picked = state.Sized(v.writes, rows.Len), rows.Pick(v.picked, v.spec.Key)
	for i := range v.writes {
		v.serial++
		v.writes[i] = Write{Kind: v.kind(rows, i), Serial: int32(v.serial & (1<<31 - 1))}
		if v.writes[i].Kind == Delete {
			v.writes[i].Serial = anySerial
		}
	}
	if !v.indirect {
		keys, err = stored.Add(rows, v.spec.Key)
		return keys, v.writes, err
	}
	if err := v.traceDeletes(rows); err != nil {
		return nil, nil, err
	}
	keys, err = stored.Add(v.keys, v.all)
	return keys, v.writes, err
}

// keepsTombstones reports whether a tombstone is a version of its key in its own right, which may be retracted.
func (v *Versions) keepsTombstones() bool { return v.spec.Placed && !v.indirect }

// keyColumns returns the key of each row that was last resolved.
func (v *Versions) keyColumns() []*vec.Vector {
	if v.indirect {
		return v.keys.Cols
	}
	return v.picked
}

func (v *Versions) kind(rows *vec.Batch, i int) WriteKind {
	retracts := rows.Op(i).Retracts()
	if c := v.spec.Tombstone; c.Set && rows.Cols[c.Column].Bools[i] && !rows.Cols[c.Column].IsNull(i) {
		if retracts && !v.keepsTombstones() || !v.spec.MessageKey.Set || rows.Cols[v.spec.MessageKey.Column].IsNull(i) {
			return Ignore
		}
		return Delete
	}
	if c := v.spec.Error; c.Set && !rows.Cols[c.Column].IsNull(i) {
		return Ignore
	}
	for _, key := range v.picked {
		if key.IsNull(i) {
			if !retracts {
				v.rejectKeyless(rows, i)
			}
			return Ignore
		}
	}
	return Put
}

func (v *Versions) rejectKeyless(rows *vec.Batch, i int) {
	shown := *rows
	if v.spec.Placed {
		shown.Cols = rows.Cols[:len(rows.Cols)-1]
	}
	v.env.Reject(operator.NoKey, &shown, i)
}

// traceDeletes fills keys with the key of each row, which for a tombstone is the one last written under its message key.
func (v *Versions) traceDeletes(rows *vec.Batch) error {
	messages, err := v.byMessage.Add(rows, []int{v.spec.MessageKey.Column})
	if err != nil {
		return err
	}
	v.keys.Reset()
	v.keys.Len = rows.Len
	store := &v.byMessage.Rows
	for i, message := range messages {
		write, last := &v.writes[i], store.First(message)
		if write.Kind == Delete && last != 0 {
			write.Serial = int32(store.Row(last).Order)
			if _, err := vec.DecodeRow(v.keys.Cols, slices.Clone(store.Bytes(last))); err != nil {
				return err
			}
			if store.Row(last).Count == 0 {
				store.Remove(last)
			}
			continue
		}
		for c, col := range v.keys.Cols {
			col.RefRange(v.picked[c], i, i+1)
		}
		if write.Kind == Delete {
			write.Kind = Ignore
		} else if write.Kind == Put && !rows.Cols[v.spec.MessageKey.Column].IsNull(i) {
			v.notePut(message, rows.Op(i), i)
		}
	}
	for _, message := range messages {
		v.byMessage.DropIfEmpty(message)
	}
	return nil
}

func (v *Versions) notePut(message int32, op vec.Op, i int) {
	store := &v.byMessage.Rows
	var held int32
	last := store.First(message)
	if last != 0 {
		held = store.Row(last).Count
	}
	switch {
	case op.Retracts() && held > 1:
		store.Row(last).Count--
	case op.Retracts():
		store.Clear(message)
	default:
		store.Clear(message)
		v.encoded = vec.EncodeRow(v.encoded[:0], v.picked, i)
		if id := store.Insert(message, int64(v.writes[i].Serial), nil, v.encoded); v.updating {
			store.Row(id).Count = held + 1
		}
	}
}

// Expire applies state_ttl.
func (v *Versions) Expire(now int64) error { return v.byMessage.Expire(now) }

// NextExpiry returns the clock time at which Expire next has work.
func (v *Versions) NextExpiry() int64 { return v.byMessage.NextExpiry() }
