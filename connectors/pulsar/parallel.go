package pulsar

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// parallelRequests is how many requests about different topics or partitions are made at a time.
const parallelRequests = 32

// inParallel returns the results of a request for each item, in order. After a failure some results are zero.
func inParallel[T, R any](ctx context.Context, items []T, request func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = request(ctx, item)
			return err
		})
	}
	return results, group.Wait()
}

// forEach is inParallel for requests that have no result.
func forEach[T any](ctx context.Context, items []T, request func(context.Context, T) error) error {
	_, err := inParallel(ctx, items, func(ctx context.Context, item T) (struct{}, error) { return struct{}{}, request(ctx, item) })
	return err
}
