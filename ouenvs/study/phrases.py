"""What a study's own pages say, unless its `words` replace it. A page is a heading and its sentences."""

TRIAL, PRACTICE, EXAMPLE = "Trial {n} of {m}", "Practice {n} of {m}", "Example {n} of {m}"
CONSENT = ("I agree to take part.", "I do not agree.")
WELCOME = ("Welcome back", "You have finished {n} of {m} parts, and will go on from there.")
NOT_QUITE = ("Not quite", "At least one answer was wrong. Please read the instructions again.")
THANKS = ("Thank you", "That was the last part, and your answers are saved.")
STOPPED = ("Thank you", "The study ends here for you.")
BONUS, CODE = "Your bonus is {n}.", "Your completion code is:"

BUSY = (
    "One moment, please",
    "Many people are taking part just now. This page will go on by itself when there is room.",
)
FULL = ("This study is full", "Thank you for your interest. All its places are taken.")
NO_ID = ("This link is incomplete", "Please open the study from the site that invited you.")
OTHER_TAB = ("Opened elsewhere", "This study goes on in another tab. To go on here instead, reload this page.")
OTHER_BROWSER = (
    "Begun elsewhere",
    "This study was begun in another browser. Please go on there, or ask the researcher for a new link.",
)
TROUBLE = ("Something went wrong", "What you have finished is saved. Please reload this page, or tell the researcher.")
ONLINE = (*BUSY, *FULL, *NO_ID, *OTHER_TAB, *OTHER_BROWSER, *TROUBLE)
