PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lens llama bench install

demo: install
	mkdir -p build
	$(BIN)/pausecomp compile data/adder4.bench -o build/adder4.safetensors
	$(BIN)/pausecomp run build/adder4.safetensors a=13,b=9,cin=1 --named
	$(BIN)/pausecomp check data/adder4.bench --model build/adder4.safetensors
	$(BIN)/pausecomp prove data/adder4.bench --model build/adder4.safetensors

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4

# The recipe of docs/export.md. TransformerLens caps the version of transformers, so it gets an environment of its own.
lens: .venv-lens/installed
	.venv-lens/bin/pytest tests/pausecomp/tools/exporter/test_folder.py -k transformer_lens

# GGUF files in real llama.cpp, which micromamba installs from conda-forge. CORPUS=folder takes c6288 and its vectors.
llama: install build/llama.cpp/bin/llama-server
	$(BIN)/python bench/llama_cpp.py build/llama.cpp/bin/llama-server $(if $(CORPUS),"$(CORPUS)/iscas85/c6288.bench")

build/llama.cpp/bin/llama-server:
	micromamba create --yes --quiet --prefix "$(CURDIR)/build/llama.cpp" --channel conda-forge "llama.cpp=*=cpu*"

# make bench CORPUS=folder adds the public benchmarks; see docs/performance.md.
bench: install
	$(BIN)/python bench/speed.py $(if $(CORPUS),--corpus "$(CORPUS)")
	$(BIN)/python bench/corpus.py $(if $(CORPUS),--corpus "$(CORPUS)")
	$(BIN)/python bench/tools.py $(if $(CORPUS),--corpus "$(CORPUS)")
	$(BIN)/python bench/cycles.py
	$(BIN)/python bench/scaling.py
	$(BIN)/python bench/readers.py
	$(BIN)/python bench/rtl.py
	$(BIN)/python bench/sheets.py
	$(BIN)/python -m bench.languages
	$(BIN)/python bench/frontier.py --gates 1000 --all
	$(BIN)/python bench/frontier.py --gates 10000
	$(BIN)/python bench/jobs.py

install: .venv/installed

# pyeda is built from source, and recent compilers stop at its pointer casts unless told not to.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) torch $(if $(TORCH_INDEX),--index-url "$(TORCH_INDEX)")
	CFLAGS="$$CFLAGS -Wno-incompatible-pointer-types" $(INSTALL) --editable ".[eda,hdl,hf,plot,cluster,dev]"
	touch $@

.venv-lens/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-lens
	.venv-lens/bin/python -m pip install --quiet "$$(grep ^torch== constraints.txt)" "transformer-lens>=4,<5" \
		pytest hypothesis --editable ".[hf]"
	touch $@
