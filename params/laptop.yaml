# The default: the whole study on two CPU cores, from the starter set.
# A key that is left out keeps its default; docs/parameters.md lists them all.
model: HuggingFaceTB/SmolLM2-135M-Instruct
counterpart: tuned
prompts: starter
languages: [es, zh]
n_test: 48
n_selection: 96
max_new_tokens: 24
n_neurons: 100
