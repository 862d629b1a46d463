package rel

// Split parts a list into the items that pass a test and those that do not, keeping their order.
func Split[T any](list []T, test func(T) bool) (yes, no []T) {
	for _, item := range list {
		if test(item) {
			yes = append(yes, item)
		} else {
			no = append(no, item)
		}
	}
	return yes, no
}

// Map returns what f makes of each item.
func Map[T, U any](list []T, f func(T) U) []U {
	if list == nil {
		return nil
	}
	out := make([]U, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}
