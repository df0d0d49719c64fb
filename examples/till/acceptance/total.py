from pricing import total

assert total([]) == 0
assert total([("tea", 250), ("bun", 101)]) == 421
