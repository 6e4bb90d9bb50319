PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs install clean

demo: .venv/base
	$(BIN)/weir demo
	@echo "To judge these alerts and see their packets in a browser: $(BIN)/weir web"

test: .venv/dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder --durations 10

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The last section of the page follows from the declarations in config/.
docs: .venv/base
	{ sed '/^## Every setting/q' docs/configuration.md; printf '\n```toml\n'; $(BIN)/weir config; echo '```'; } > .venv/page
	mv .venv/page docs/configuration.md

install: .venv/dev

clean:
	rm -rf .venv

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[all,dev]'
	touch $@ .venv/base
