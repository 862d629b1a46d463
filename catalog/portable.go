package catalog

import "context"

// Portable is implemented by a Source that another engine may be able to read by itself.
type Portable interface {
	// Topic returns the one topic, of JSON or Avro records, that has the table's rows. If there is none, it returns
	// a phrase for what the table is instead.
	Topic() (name, instead string)
	// IsAvro reports whether the topic's latest schema is Avro.
	IsAvro() bool
	// HasTransactions reports whether the topic's cluster has transactions.
	HasTransactions(ctx context.Context) (bool, error)
}
