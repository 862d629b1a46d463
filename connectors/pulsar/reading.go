package pulsar

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/pulsq/pulsq/catalog"
)

const (
	// maxSpansAhead is how many reads from bookies one partition has under way, and scanSpansAhead about how many a scan has.
	maxSpansAhead  = 4
	scanSpansAhead = 16
	// scanBlockBytes is shared among a scan's partitions, so that memory stops growing past 64 of them.
	scanBlockBytes = 32 << 20
	// maxWindowBytes is how far a broker may run ahead. The connection holds it back long before.
	maxWindowBytes = 64 << 20

	// maxOwnConnections is the most partitions that get a connection each. More share one to each broker, where nothing
	// but their windows holds it back; so they share scanWindowBytes too.
	maxOwnConnections = 16
	scanWindowBytes   = 32 << 20
	// overrunFactor is how many windows a broker may send, when entries grow, before the subscription is made anew.
	overrunFactor = 4
)

// reading is what the cursors of one scan share.
type reading struct {
	cluster                     *cluster
	allowDirect, requireBookies bool
	blockBytes, windowBytes     int
	spansAhead                  int
	shared                      bool          // whether subscriptions share connections
	limiter                     *rate.Limiter // nil without max_read_rate
	notify                      func(catalog.Notice)
	served                      *paths
}

// paths records which servers have given a scan its entries.
type paths struct{ bookies, broker atomic.Bool }

func (p *paths) String() string {
	switch {
	case !p.bookies.Load():
		return "broker"
	case p.broker.Load():
		return "bookies, then broker"
	}
	return "bookies"
}

func (c *cluster) newReading(env catalog.Env, partitions int) *reading {
	r := &reading{
		cluster:        c,
		allowDirect:    c.admin != nil && env.Settings.ReadPath != "broker",
		requireBookies: env.Settings.ReadPath == "bookies",
		blockBytes:     int(max(min(env.Settings.ChunkSize, int64(max(scanBlockBytes/max(partitions, 1), minSlab))), 1)),
		windowBytes:    maxWindowBytes,
		spansAhead:     min(max(scanSpansAhead/max(partitions, 1), 1), maxSpansAhead),
		notify:         env.Notify,
		served:         new(paths),
	}
	if r.notify == nil {
		r.notify = func(catalog.Notice) {}
	}
	if r.shared = partitions > maxOwnConnections; r.shared {
		r.windowBytes = max(scanWindowBytes/partitions, minSlab)
	}
	if limit := env.Settings.MaxReadRate; limit > 0 {
		// Small steps keep the servers, and not only the rows, to the rate.
		step := int(min(max(limit/10/int64(max(partitions, 1)), 1), maxWindowBytes))
		r.blockBytes, r.windowBytes, r.spansAhead = min(r.blockBytes, step), min(r.windowBytes, step), 1
		r.limiter = rate.NewLimiter(rate.Limit(limit), step)
	}
	return r
}

// pace waits until having read so many bytes is within max_read_rate.
func (r *reading) pace(ctx context.Context, bytes int) error {
	for ; r.limiter != nil && bytes > 0; bytes -= r.limiter.Burst() {
		if err := sleep(ctx, r.limiter.ReserveN(time.Now(), min(bytes, r.limiter.Burst())).Delay()); err != nil {
			return err
		}
	}
	return nil
}
