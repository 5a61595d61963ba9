# Every cell of every chapter on a handful of prompts. Its figures mean nothing.
fluency_model: HuggingFaceTB/SmolLM2-135M-Instruct
languages: [es]
n_test: 8
n_selection: 12
n_crosslingual: 2
max_new_tokens: 14
tune_tokens: 8
lens_paragraphs: 3
lens_steps: 1
top_k: 100
n_neurons: 20
neuron_counts: [5]
n_random: 1
n_task_rows: 6
n_paragraphs: 2
