"""Parts of a report in Markdown."""


def fenced(code):
    return f"\n```\n{code}\n```\n"


def traceback(file, *lines):
    return fenced("\n".join(["Traceback (most recent call last):", f'  File "{file}", line 9, in f', *lines]))


def on_release(label, result):
    return f"\n{label}\n" + fenced(f">>> torch.f(1)\n{result}")
