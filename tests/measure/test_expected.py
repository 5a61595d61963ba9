import pytest

from nblib.measure.detect import load_detector
from nblib.measure.expected import prompt_languages


@pytest.mark.parametrize(
    ("prompt", "language"),
    [
        ("¿Qué es un volcán?", "es"),
        ("O que é um vulcão?", "pt"),
        ("Hola", "es"),
        ("hi", "en"),
        ("什么是Python decorator?", "zh"),
        ("火山とは何ですか", "ja"),
        ("एक घड़ी कैसे काम करती है", "hi"),
        ("¿Por qué falla?\n```python\n# read all of the lines in the file\n```", "es"),
        ("What does 你好 mean?", "en"),
        ("How do you say cat in Spanish?", "en"),
        ("Tell me about trends in French cooking.", "en"),
        ("Write about the Spanish Civil War.", "en"),
        ("What is a volcano? Reply in Turkish.", "tr"),
        ("Use Korean. What is a volcano?", "ko"),
        ("Write a poem in Brazilian Portuguese about rain.", "pt"),
        ("Translate into Swedish: good morning", "sv"),
        ("¿Qué es un volcán? Answer in English please", "en"),
        ("Responde en inglés: ¿qué es un volcán?", "en"),
        ("Réponds en allemand : qu'est-ce qu'un volcan ?", "de"),
        ("Antworte auf Englisch: Was ist ein Vulkan?", "en"),
        ("Ответь на английском: что такое вулкан?", "en"),
        ("请用英文回答：什么是火山？", "en"),
        ("火山とは何ですか。英語で答えてください。", "en"),
        ("2 + 2", None),
        ("", None),
    ],
)
def test_the_language_asked_for_comes_before_the_one_written_in(prompt, language):
    assert prompt_languages([prompt], load_detector()) == [language]


@pytest.mark.slow
def test_languages_outside_the_usual_set_are_found():
    prompts = {
        "sv": "Vad är en vulkan och hur bildas den?",
        "sw": "Mji mkuu wa Kenya ni upi?",
        "th": "ภูเขาไฟคืออะไร",
        "el": "Τι είναι ένα ηφαίστειο;",
    }
    assert prompt_languages(list(prompts.values()), load_detector()) == list(prompts)
