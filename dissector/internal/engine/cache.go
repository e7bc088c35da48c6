package engine

// Cache is a map that forgets: once it has taken generation new keys, it drops
// those that were not used during that time.
type Cache[K comparable, V any] struct {
	recent, older map[K]V
}

const generation = 1 << 15

// Get finds a value, and keeps it for another generation.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	value, found := c.recent[key]
	if !found && len(c.older) > 0 {
		value, found = c.older[key]
		if found {
			delete(c.older, key)
			c.recent[key] = value
		}
	}
	return value, found
}

// Set stores a value, and calls forget with each one that is dropped for it.
func (c *Cache[K, V]) Set(key K, value V, forget func(V)) {
	if c.recent == nil {
		c.recent, c.older = map[K]V{}, map[K]V{}
	}
	if len(c.recent) >= generation {
		for _, old := range c.older {
			forget(old)
		}
		clear(c.older)
		c.recent, c.older = c.older, c.recent
	}
	c.recent[key] = value
}

// Remove drops a value.
func (c *Cache[K, V]) Remove(key K) {
	delete(c.recent, key)
	delete(c.older, key)
}

// Values lists all that is kept, in no order.
func (c *Cache[K, V]) Values() (all []V) {
	for _, entries := range []map[K]V{c.older, c.recent} {
		for _, value := range entries {
			all = append(all, value)
		}
	}
	return all
}
