package rowstore

import "github.com/pulsq/pulsq/exec/operator"

// PutKeyed adds a copy of an encoded row, in order of time, then of key, then of arrival. Count is kept with it.
func (q *Queue) PutKeyed(time int64, key []byte, count int32, encoded []byte) error {
	time = min(time, operator.EndOfTime-1)
	if err := q.open(time); err != nil {
		return err
	}
	q.Rows.Row(q.Rows.Insert(q.recent, time, key, encoded)).Count = count
	q.WakeBy(q.recent, time)
	return nil
}

// Front returns the first row, or zero if there is none. The ID is valid until the Queue next changes.
func (q *Queue) Front() (ID, error) {
	for time := q.NextTimer(); time != operator.EndOfTime; time = q.NextTimer() {
		if err := q.open(time); err != nil {
			return 0, err
		}
		if first := q.Rows.First(q.recent); first != 0 && q.Rows.Row(first).Order == time {
			return first, nil
		}
		// With spans on disk the time is only a bound. Taking the rows up to it, of which there are none, raises it.
		q.DropIfEmpty(q.recent)
		q.recent = -1
		if err := q.take(time, nil); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

// Pop removes the row that Front returned.
func (q *Queue) Pop(front ID) {
	q.Rows.Remove(front)
	if next := q.Rows.First(q.recent); next != 0 {
		q.SetTimer(q.recent, q.Rows.Row(next).Order)
		return
	}
	q.Delete(q.recent)
	q.recent = -1
}

// Drain removes every row, and lends each to use, in order.
func (q *Queue) Drain(use func(ID) error) error { return q.take(operator.EndOfTime, use) }
