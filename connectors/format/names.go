package format

import "strconv"

// Names gives out the names of one row's fields, so that no reader takes one field for another.
type Names map[string]bool

// Claim returns name, or if that is taken the first of name_2, name_3 and so on that is not.
func (n Names) Claim(name string) string {
	free := name
	for i := 2; n[free]; i++ {
		free = name + "_" + strconv.Itoa(i)
	}
	n[free] = true
	return free
}
