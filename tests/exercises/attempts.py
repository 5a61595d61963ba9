"""What students write: another right answer to each exercise, and its common wrong ones."""

# The body of a function that is right, and unlike the book's.
RIGHT = {
    "confused_share": """
        letters = [i for i, c in enumerate(text) if c.isalpha()]
        return np.mean([any(s.start <= i < s.end for s in spans) for i in letters])""",
    "outcome": """
        names = ["confused", "echo", "loop or empty", "clean"]
        return np.array(names)[np.argmax([confused, echo, loop | empty, True])]""",
    "residual_stream": """
        rows = [embedding.clone()]
        for a, f in zip(attention, mlp):
            embedding += a + f
            rows.append(embedding.clone())
        return rows""",
    "neuron_terms": "return np.einsum('n,nd->nd', m.numpy(), v.numpy())",
    "ablate": "activations[..., neuron] *= 0",
    "share_of_right_lines": """
        long = [line for line in answer.splitlines() if len(words(line)) > 4]
        return pd.Series([detect([line])[0] == language for line in long], dtype=float).mean()""",
    "line_pass_rate": "return (pd.Series(shares).dropna() == 1).mean() * 100",
    "paired_p_value": """
        b, a = np.array(before), np.array(after)
        up, down = (a & ~b).sum(), (b & ~a).sum()
        return min(1, 2 * stats.binom.cdf(min(up, down), up + down, 0.5))""",
    "confusion_point": """
        return np.argmax([len(decode(ids[: n + 1])) > start for n in range(len(ids))])""",
    "replace_token": """
        reply[point:] = [token]
        while len(reply) < limit:
            reply += go_on([*prompt, *reply], limit - len(reply))
        return np.array(reply)""",
    "second_choice": """
        offers.pop(written, None)
        return pd.Series(offers).idxmax()""",
    "unembed": "return [torch.softmax(W_U.double() @ norm(row).double(), 0) for row in h]",
    "translate": """
        for layer in range(len(h)):
            h[layer] += A[layer] @ h[layer] + b[layer]
        return h.tolist()""",
    "token_kind": """
        odds = in_target / in_english
        return "neither" if 1 / 9 < odds < 9 else ["english", "target"][odds > 1]""",
    "equation_5": """
        p = lambda h: lens(h).softmax(0)[target]
        return [float(torch.log(p(x + a * w) / p(x))) for x, a, w in zip(r, m, v)]""",
    "upper_bound": """
        r.requires_grad_()
        lens(r).softmax(0)[target].log().backward()
        return (m[:, None] * v * r.grad).sum(1).numpy()""",
    "ablate_last": """
        mask = torch.ones_like(activations)
        mask[:, -1, neuron] = 0
        return activations * mask""",
    "choose_neurons": """
        both = pd.concat([ours, theirs.assign(score=-theirs.score)])
        sums = both.groupby(["layer", "neuron"], as_index=False).score.sum()
        return sums.sort_values("score", kind="stable").tail(n)""",
    "edit_hooks": """
        for layer in by_layer:
            for neuron in by_layer[layer]:
                def zero(activations, hook, neuron=neuron):
                    activations[:, :, neuron] = 0
                yield [f"blocks.{layer}.mlp.hook_post", zero]""",
    "matched_control": """
        generator, taken = np.random.default_rng(seed), set(neurons)
        for layer, _ in neurons:
            free = [k for k in range(width) if (layer, k) not in taken]
            taken.add((layer, int(generator.choice(free))))
        return taken - set(neurons)""",
    "target_probability": """
        top["mass"] = top.probability * (top.kind == "target")
        return top.groupby("sample").mass.sum()""",
    "worst_harm": "return stats.ttest_rel(after, before).confidence_interval().high",
    "has_link": "return sum(start in reply for start in ('http://', 'https://', 'www.'))",
    "mismatched": """
        pairs = list(zip(prompts, languages))
        return (random.choice([q for q, k in pairs if k == c and q != p]) for p, c in pairs)""",
    "winner": """
        agreed = {("A", "B"): "first", ("B", "A"): "second", ("tie", "tie"): "tie"}
        return agreed.get((forward, backward), "order-dependent")""",
    "teacher_bias": """
        t, e = p_target.numpy(), p_english.numpy()
        return 2 * np.maximum(-8, np.log(t + eps) - np.log(t + e + eps))""",
    "gate": "activations *= 1 - closure",
    "within_budget": """
        while closures.clamp(0, 1).sum() > budget:
            closures -= 0.001
        return [min(1, max(0, c)) for c in closures.tolist()]""",
    "needs_an_edit": "return ~((np.mean(failures) < overall) & (np.max(failures) < anywhere))",
    "bake": """
        for neuron in neurons:
            down.T[neuron] = 0""",
    "gain_verdict": """
        if n < 10:
            return "too few samples"
        if low > 0:
            return "holds" if p_value < 0.05 else "too few samples"
        return "too few samples" if high >= 0.05 else "does not hold" """,
    "prompts_needed": """
        sizes = np.arange(len(before), most + 1, len(before))
        found = (paired_difference(np.resize(before, n), np.resize(after, n)) for n in sizes)
        return next((n for n, one in zip(sizes, found) if gain(one) == "holds"), np.nan)""",
}

# Words of the explanation, and the slip in the book's solution that should earn it.
WRONG = {
    "confused_share": {
        "spaces and punctuation": ("str.isalpha", "bool"),
        "first stretch": ("in spans)", "in spans[:1])"),
        "after the last character": ("span.end", "span.end + 1"),
        "a percentage": ("return sum", "return 100 * sum"),
    },
    "outcome": {
        "hide confusion": ("if confused:", "if confused and not (echo or loop):"),
        "loop before an echo": ("if echo:", "if echo and not loop:"),
        "comes out clean": ("if loop or empty", "if loop"),
    },
    "residual_stream": {
        "first row is missing": (".cumsum(0)", ".cumsum(0)[1:]"),
        "final stream only": (".cumsum(0)", ".sum(0)"),
        "running total": ("attention + mlp]).cumsum(0)", "embedding + attention + mlp])"),
        "in place": (
            "return torch.cat([embedding[None], attention + mlp]).cumsum(0)",
            "return [embedding] + [embedding.add_(a + f) for a, f in zip(attention, mlp)]",
        ),
    },
    "neuron_terms": {
        "sum the terms": ("m[:, None] * v", "(m[:, None] * v).sum(0)"),
        "broadcasting": ("m[:, None]", "m"),
        "negative activations": ("m[:, None]", "m.clamp(min=0)[:, None]"),
    },
    "ablate": {
        "zero a position": ("[:, :, neuron]", "[:, neuron]"),
        "last position only": ("[:, :, neuron]", "[:, -1, neuron]"),
        "first prompt": ("[:, :, neuron]", "[0, :, neuron]"),
        "nothing changes": ("activations[:", "activations.clone()[:"),
    },
    "share_of_right_lines": {
        "short lines": (">= 5", "> 0"),
        "exactly five": (">= 5", "> 5"),
        "split at spaces": ("words(line)", "line.split()"),
        "not failed": ("return None", "return 0"),
        "not passed": ("return None", "return 1.0"),
    },
    "line_pass_rate": {
        "line accuracy": ("share == 1", "share"),
        "count as failures": (" if share is not None", ""),
        "false for both": (" is not None", ""),
        "return a share": ("100 * ", ""),
    },
    "paired_p_value": {
        "count as tosses": (
            "gained + lost).pvalue if gained + lost",
            "len(before)).pvalue if before",
        ),
        "one-sided": ("+ lost).pvalue", "+ lost, alternative='greater').pvalue"),
        "never disagree": (" if gained + lost else 1.0", ""),
    },
    "confusion_point": {
        "index of a character": ("return max", "return len(still_fine) + 0 * max"),
        "token's id": ("max(n for", "max(ids[n] for"),
        "one at a time": (
            "still_fine.startswith(decode(ids[:n]))",
            "sum(len(decode([i])) for i in ids[:n]) <= start",
        ),
        "one token late": ("max(n for", "max(n + 1 for"),
        "one token early": (
            "still_fine.startswith(decode(ids[:n]))",
            "not n or len(decode(ids[:n])) < start",
        ),
    },
    "replace_token": {
        "old ending": ("go_on(prompt + opening, limit - len(opening))", "reply[point + 1 :]"),
        "without the prompt": ("prompt + opening", "opening"),
        "still there": ("reply[:point]", "reply[: point + 1]"),
        "grows past": ("limit - len(opening)", "limit"),
        "reply alone": ("return opening", "return prompt + opening"),
    },
    "second_choice": {
        "changes nothing": (" if token != written", ""),
        "rank two": ("!= written", "!= max(offers, key=offers.get)"),
        "highest id": (", key=offers.get", ""),
    },
    "unembed": {
        "norm is missing": ("norm(h)", "h"),
        "are logits": (".softmax(-1)", ""),
        "over the layers": ("softmax(-1)", "softmax(0)"),
    },
    "translate": {
        "stream itself": ("h + torch", "torch"),
        "transposed": ("lij,", "lji,"),
        "bias is missing": (" + b", ""),
    },
    "token_kind": {
        "always wins": (
            '>= 0.9 else "english" if posterior <= 0.1',
            '> 0.5 else "english" if posterior < 0.5',
        ),
        "divide by the sum": (" / (in_target + in_english)", ""),
        "swapped": ("= in_target /", "= in_english /"),
    },
    "equation_5": {
        "token's logit": (".log_softmax(-1)", ""),
        "rise in probability": ("log_softmax", "softmax"),
        "do not subtract": (" - without", ""),
        "activation is missing": ("m[:, None] * ", ""),
        "add it": ("lens(r + m", "lens(r - m", "with_neuron - without", "without - with_neuron"),
    },
    "upper_bound": {
        "gradient of the logit": (".log_softmax(-1)", ""),
        "gradient of the probability": ("log_softmax", "softmax"),
        "activation is missing": ("m * ", ""),
        "exact scores": (
            "m * (v @ gradient)",
            "(lens(r + m[:, None] * v).log_softmax(-1) - lens(r).log_softmax(-1))[:, target]",
        ),
    },
    "ablate_last": {
        "every position": ("-1", ":"),
        "whole MLP": ("-1, neuron]", "-1]"),
        "first prompt": ("[:, -1", "[0, -1"),
    },
    "choose_neurons": {
        "score alone": ("comparative.nlargest", "our_score.nlargest"),
        "gets NaN": (", fill_value=0", ""),
        "you average": (".sum()", ".mean()"),
    },
    "edit_hooks": {
        "last layer's neurons": (
            "partial(switch_off, neurons=neurons)",
            "lambda activations, hook: switch_off(activations, hook, neurons)",
        ),
        "have been summed": ("mlp.hook_post", "hook_mlp_out"),
        "some positions": ("[..., neurons]", "[:, neurons]"),
    },
    "matched_control": {
        "equally fragile": ("(layer, neuron)", "(generator.randrange(6), neuron)"),
        "with replacement": ("sample(range(width), ", "choices(range(width), k="),
        "makes no difference": ("Random(seed)", "Random(42)"),
        "not fixed": ("Random(seed)", "Random()"),
    },
    "target_probability": {
        "drops out": ('"target", 0)', '"target").dropna()'),
        "neither language": ('== "target"', '!= "english"'),
        "count the tokens": ('top["probability"]', 'top["probability"].gt(0).astype(int)'),
    },
    "worst_harm": {
        "1.96": ("stats.t.ppf(0.975, len(harm) - 1)", "1.96"),
        "ddof=1": ("harm.sem()", "np.std(after - before) / len(harm) ** 0.5"),
        "0.975": ("0.975", "0.95"),
        "reversed": ("after - before", "before - after"),
        "independent": (
            "return harm",
            "return stats.ttest_ind(after, before, equal_var=False).confidence_interval()[1]  #",
        ),
    },
    "has_link": {
        "start of the reply": ("re.search", "re.match"),
        "letters alone": ("www\\.", "www."),
        "starts with `www.`": ("|www\\.", ""),
    },
    "mismatched": {
        "another language": ('asked.groupby("language").prompt.transform', "asked.prompt.pipe"),
        "own prompt": ("np.roll(own, -1)", "np.random.default_rng().permutation(own)"),
    },
    "winner": {
        "same letter twice": ('"A": "second", "B": "first"', '"A": "first", "B": "second"'),
        "plays no part": ("says == says_again", "says"),
        "flipped verdict": ('"order-dependent"', '"tie"'),
    },
    "teacher_bias": {
        "no floor": (".clamp(min=-8)", ""),
        "double before": ("min=-8", "min=-4"),
        "0/0": (" + eps", ""),
    },
    "gate": {
        "open at 1": ("1 - closure", "closure"),
        "open or shut": ("1 - closure", "closure <= 0.5"),
        "no gradient": ("1 - closure", "1 - torch.tensor(closure.tolist())"),
    },
    "within_budget": {
        "one factor": (
            "return (closures - enough).clamp(0, 1)",
            "return (c := closures.clamp(0, 1)) / max(1, c.sum() / budget)",
        ),
        "below zero": ("too_low, enough = 0.0", "too_low, enough = -1.0"),
        "Clamp afterwards": ("(closures - ", "(closures.clamp(0, 1) - "),
    },
    "needs_an_edit": {
        "mean alone": (" or max(failures) >= anywhere", ""),
        "Either is enough": (" or ", " and "),
        "exactly on": (">=", ">"),
    },
    "bake": {
        "zero rows": ("[:, neurons]", "[neurons]"),
        "keep its shape": ("return edited", "return edited[:, edited.any(0)]"),
    },
    "gain_verdict": {
        "not significant": (" and low <= 0 and high < 0.05", ""),
        "interval alone": (" and p_value < 0.05", ""),
        "fewer than ten": ("n >= 10 and ", ""),
        "clear loss has one": (" and low > 0", ""),
    },
    "prompts_needed": {
        "number of copies": ("copies * len(before)", "copies"),
        "any verdict": ('== "holds"', '!= "too few samples"'),
        "never try": (" + 1):", "):"),
    },
}
