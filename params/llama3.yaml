# The paper's own setting. Needs a GPU, and access to Meta's gated models.
model: meta-llama/Meta-Llama-3-8B-Instruct
counterpart: lightblue/suzume-llama-3-8B-multilingual
further_models: [meta-llama/Llama-3.1-8B-Instruct]
dtype: bfloat16
prompts: lcb
languages: [ar, pt, tr, zh, es, fr, hi, ru, ja, ko, de, id, it, vi]
n_test: 200
n_selection: 200
n_crosslingual: 150
max_new_tokens: 100
chat_template: false # as in the paper's code
detector: fasttext
fluency_model: facebook/xglm-564M
lens_languages: [ar, pt, tr, zh]
lens_paragraphs: 100
lens_steps: 200
neuron_counts: [10, 30, 300, 1000]
sweep_languages: [es, zh]
n_random: 5
nli: xnli
sentiment: mabsa
text: ntrex
n_task_rows: 300
n_paragraphs: 50
learned_counts: [30, 300, 1000]
learned_sweep: refit
n_unseen: 200
n_baseline: 48
