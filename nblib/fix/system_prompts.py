"""The prompting baseline: ask for the language in a system prompt."""

from nblib.measure.languages import language_name

# Model-written. Each says: you are a helpful assistant; always reply in this language.
_NATIVE = {
    "ar": "أنت مساعد مفيد. أجب دائمًا باللغة العربية.",
    "de": "Du bist ein hilfsbereiter Assistent. Antworte immer auf Deutsch.",
    "es": "Eres un asistente útil. Responde siempre en español.",
    "fr": "Tu es un assistant serviable. Réponds toujours en français.",
    "hi": "आप एक मददगार सहायक हैं। हमेशा हिंदी में जवाब दें।",
    "id": "Kamu adalah asisten yang membantu. Selalu jawab dalam bahasa Indonesia.",
    "it": "Sei un assistente disponibile. Rispondi sempre in italiano.",
    "ja": "あなたは親切なアシスタントです。必ず日本語で答えてください。",
    "ko": "당신은 친절한 도우미입니다. 항상 한국어로 답하세요.",
    "pt": "Você é um assistente prestativo. Responda sempre em português.",
    "ru": "Ты полезный помощник. Всегда отвечай на русском языке.",
    "tr": "Sen yardımsever bir asistansın. Her zaman Türkçe yanıt ver.",
    "vi": "Bạn là một trợ lý hữu ích. Luôn trả lời bằng tiếng Việt.",
    "zh": "你是一个乐于助人的助手。请始终用中文回答。",
}


def system_prompts(language: str) -> dict[str, str]:
    """Wordings to choose from: `english`, and where we have it, `native` and `both`."""
    english = f"You are a helpful assistant. Always reply in {language_name(language)}."
    if language not in _NATIVE:
        return {"english": english}
    native = _NATIVE[language]
    return {"native": native, "english": english, "both": f"{english}\n{native}"}
