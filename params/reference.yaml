# The laptop's model on the real benchmark, in all 15 languages. Hours on two cores.
prompts: lcb
languages: [ar, pt, tr, zh, es, fr, hi, ru, ja, ko, de, id, it, vi]
n_test: 50
n_selection: 50
n_crosslingual: 12
max_new_tokens: 64
lens_languages: [ar, pt, tr, zh, es]
lens_paragraphs: 12
sweep_languages: [es, zh]
n_random: 5
nli: xnli
sentiment: mabsa
text: ntrex
n_task_rows: 100
n_paragraphs: 6
learned_counts: [30, 300]
learned_sweep: refit
n_unseen: 50
n_baseline: 12
