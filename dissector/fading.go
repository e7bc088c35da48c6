package dissector

// fading is a map that forgets: once it has taken generation new keys, it drops
// those that were not used during that time.
type fading[K comparable, V any] struct {
	recent, older map[K]V
}

const generation = 1 << 15

func (f *fading[K, V]) get(key K) (V, bool) {
	value, found := f.recent[key]
	if !found && len(f.older) > 0 {
		if value, found = f.older[key]; found {
			delete(f.older, key)
			f.recent[key] = value
		}
	}
	return value, found
}

// set stores a value, and calls forget with each one that is dropped for it.
func (f *fading[K, V]) set(key K, value V, forget func(V)) {
	if f.recent == nil {
		f.recent, f.older = map[K]V{}, map[K]V{}
	}
	if len(f.recent) >= generation {
		for _, old := range f.older {
			forget(old)
		}
		clear(f.older)
		f.recent, f.older = f.older, f.recent
	}
	f.recent[key] = value
}

func (f *fading[K, V]) remove(key K) {
	delete(f.recent, key)
	delete(f.older, key)
}

func (f *fading[K, V]) values() (all []V) {
	for _, entries := range []map[K]V{f.older, f.recent} {
		for _, value := range entries {
			all = append(all, value)
		}
	}
	return all
}
