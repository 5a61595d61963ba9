# The second pair of models in the authors' code. Needs a GPU.
model: mistralai/Mistral-7B-Instruct-v0.2
counterpart: nthakur/mistral-7b-v0.2-multilingual-full-sft-27th-mar-basilisk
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
