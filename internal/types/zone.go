package types

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	_ "time/tzdata" // the binary must know zones on machines that have no zone files
)

// Zone is a time zone small enough to store beside each timestamp. The zero Zone is UTC.
// Named zones are numbered as they are met, so store a Zone by its name, never its number.
type Zone uint16

// UTC is the default session zone.
const UTC Zone = 0

const (
	maxOffsetMinutes = 14 * 60
	firstNamedZone   = 2*maxOffsetMinutes + 2
	maxZoneName      = 64
	maxUnknownZones  = 1024
)

var (
	zoneLock   sync.Mutex
	zoneByName sync.Map // lower-case name → Zone
	locations  [4096]atomic.Pointer[time.Location]
	nextZone   = Zone(firstNamedZone)
	// unknownZones spares a search of the zone files for each row of a column that names one, such as CEST.
	unknownZones = map[string]bool{}
)

// OffsetZone returns the zone that is a fixed number of minutes east of UTC, and whether there is one.
func OffsetZone(minutes int) (Zone, bool) {
	if minutes == 0 {
		return UTC, true
	}
	return Zone(minutes + maxOffsetMinutes + 1), minutes >= -maxOffsetMinutes && minutes <= maxOffsetMinutes
}

// ParseZone returns the zone for an IANA name or an offset such as +05:30.
func ParseZone(name string) (Zone, bool) {
	lower := strings.ToLower(name)
	switch lower {
	case "utc", "z", "gmt", "ut", "etc/utc":
		return UTC, true
	case "", "local":
		return UTC, false
	}
	if known, ok := zoneByName.Load(lower); ok {
		zone, _ := known.(Zone)
		return zone, true
	}
	if name[0] == '+' || name[0] == '-' {
		return parseOffset(name)
	}
	zoneLock.Lock()
	defer zoneLock.Unlock()
	if unknownZones[name] || len(name) > maxZoneName {
		return UTC, false
	}
	name, lower = strings.Clone(name), strings.Clone(lower) // both are kept, and may be borrowed from a batch
	location, err := time.LoadLocation(name)
	if err != nil || int(nextZone) == len(locations) {
		if len(unknownZones) == maxUnknownZones {
			clear(unknownZones)
		}
		unknownZones[name] = true
		return UTC, false
	}
	locations[nextZone].Store(location)
	known, raced := zoneByName.LoadOrStore(lower, nextZone)
	if !raced {
		nextZone++
	}
	zone, _ := known.(Zone)
	return zone, true
}

func parseOffset(text string) (Zone, bool) {
	for _, layout := range [...]string{"-07:00", "-0700", "-07"} {
		if t, err := time.Parse(layout, text); err == nil {
			_, seconds := t.Zone()
			return OffsetZone(seconds / 60)
		}
	}
	return UTC, false
}

// Location returns the zone's rules.
func (z Zone) Location() *time.Location {
	if z == UTC {
		return time.UTC
	}
	location := locations[z].Load()
	if location == nil {
		minutes, sign := int(z)-maxOffsetMinutes-1, '+'
		seconds := minutes * 60
		if minutes < 0 {
			minutes, sign = -minutes, '-'
		}
		location = time.FixedZone(fmt.Sprintf("%c%02d:%02d", sign, minutes/60, minutes%60), seconds)
		locations[z].Store(location)
	}
	return location
}

// String returns a name that ParseZone accepts.
func (z Zone) String() string { return z.Location().String() }
