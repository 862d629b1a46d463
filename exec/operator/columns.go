package operator

import "github.com/pulsq/pulsq/internal/types"

// TypesAt returns the types of the chosen columns.
func TypesAt(all []*types.Type, columns []int) []*types.Type {
	chosen := make([]*types.Type, len(columns))
	for i, c := range columns {
		chosen[i] = all[c]
	}
	return chosen
}
