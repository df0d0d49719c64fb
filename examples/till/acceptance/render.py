from receipt import render

assert render([("tea", 250), ("bun", 125)]) == "tea 2.50\nbun 1.25\ntotal 4.50"
