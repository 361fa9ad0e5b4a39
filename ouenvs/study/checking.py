"""Try every screen that a study can show, before anybody sees one. That also compiles what its trials need."""

import difflib
import json
import unicodedata
from collections.abc import Iterable, Iterator
from typing import cast

from ouenvs.core.registry import ENTRIES
from ouenvs.core.renderer import picture_of
from ouenvs.core.single import TaskEnv
from ouenvs.drawing.fonts import font_file
from ouenvs.drawing.scene import SHOWABLE
from ouenvs.drawing.sketch import Sketch
from ouenvs.drawing.words import blanks, filled, has_right_to_left, pattern_of
from ouenvs.play import demonstration, forms, front, page, window_front
from ouenvs.study import phrases
from ouenvs.study.design import Consent, Demo, Levels, Played, Quiz, Setup, Study, Text, Trials
from ouenvs.study.parts import MOST_TRIALS
from ouenvs.study.plan import Trial, blocks_of, cell_count, combinations, plan_of, trial_of
from ouenvs.study.staging import Stage, make_env, phrases_in, shown_in
from ouenvs.study.table import about

_MOST_SETUPS = 20_000
_OF_EVERY_STUDY = (
    *("Continue", "Close", *phrases.WELCOME, *forms.PHRASES, *page.PHRASES, *front.NOT_SAVED, *window_front.PHRASES),
    *(front.RECONNECTING, *front.IDLE, *phrases.ONLINE),
)


class Checked:
    """A study that can be run. Making this raises a `ValueError` that names the key of anything that cannot.

    Attributes:
        stage: Ready for its participants.
        trial_counts: The numbers of trials that they get.
        ours: The phrases of ours that somebody can see, each with whether it is replaced wherever it is seen.
        unused: The keys of `words` that replace nothing.
    """

    def __init__(self, study: Study) -> None:
        self.stage, self._study = Stage(study), study
        self.ours: dict[str, bool] = {}
        self._possible: dict[str, None] = dict.fromkeys(
            [*phrases.THANKS, *phrases.STOPPED, phrases.BONUS, phrases.CODE]
        )
        self._written: dict[str, str] = {}  # each text of the study's own, with its key
        self._tried: set[str] = set()
        self._has_own_task = False
        with about(study.file):
            self._check_size()
            self.trial_counts = {len(plan_of(study, group, 0).trials) for group in range(cell_count(study))}
            for levels in combinations(study.between):
                self._pages(levels)
            self.unused = self._unused()

    def window_obstacle(self) -> str:
        """Why the window cannot show this study rightly; or "" if it can."""
        from matplotlib.ft2font import FT2Font

        known = FT2Font(str(font_file(bold=False))).get_charmap()
        for text, key in self._written.items():
            lacking = [sign for sign in text if ord(sign) not in known and unicodedata.category(sign)[0] not in "CZ"]
            if lacking or has_right_to_left(text):
                what = f"{lacking[0]!r}, for which it has no letter" if lacking else "text that runs from right to left"
                return f"the window cannot draw this study: {key} has {what}. A browser can: use `ouenvs study serve`"
        return ""

    def unreplaced(self) -> list[str]:
        """The phrases of ours that somebody will see as they are."""
        return [phrase for phrase, is_replaced in self.ours.items() if not is_replaced and _has_words(phrase)]

    def _check_size(self) -> None:
        study, parts = self._study, [part for part in self._study.parts if isinstance(part, Trials)]
        blocks = [len(blocks_of(study, part)) for part in parts]
        trials = sum(
            count * (each.draw or len(each.items)) * each.repeat for each, count in zip(parts, blocks, strict=True)
        )
        setups = cell_count(study) * sum(count * len(each.items) for each, count in zip(parts, blocks, strict=True))
        if trials > MOST_TRIALS or setups > _MOST_SETUPS:
            raise ValueError(
                f"parts has {trials} trials of {setups} kinds; at most {MOST_TRIALS} of {_MOST_SETUPS} kinds fit"
            )

    def _pages(self, levels: Levels) -> None:
        study, seen = self._study, list(_OF_EVERY_STUDY)
        seen += [*phrases.THANKS, *[phrases.BONUS] * bool(study.bonus)] * (not study.end)
        seen += [phrases.CODE] * bool(study.online.completion_code or study.online.stopped_code)
        self._written |= {study.end: "end", study.stopped: "stopped"}
        for part in (part for part in study.parts if part.is_for(levels)):
            texts, questions = [], part.ratings if isinstance(part, Trials) else ()
            if isinstance(part, Text):
                texts, questions = [part.text, part.button], part.questions
                seen += phrases.CONSENT * isinstance(part, Consent) + phrases.NOT_QUITE * isinstance(part, Quiz)
                seen += phrases.STOPPED * (isinstance(part, Consent | Quiz) and not study.stopped)
            elif isinstance(part, Demo):
                texts = [part.title, part.caption]
                seen += [phrases.EXAMPLE] * (not part.title)
                self._demo(part, levels)
            elif isinstance(part, Trials):
                texts = [part.title, part.before]
                seen += [phrases.PRACTICE if part.practice else phrases.TRIAL] * (not part.title)
                seen += ["Start"] * bool(part.before)
                for block in blocks_of(study, part):
                    for item in part.items:
                        self._trial(trial_of(study, part, item, {**levels, **block}))
            texts += [text for each in questions for text in (each.text, *each.options, *each.ends)]
            self._written |= dict.fromkeys(texts, part.where)
        self._note(study.setup_at(levels), seen)

    def _trial(self, trial: Trial) -> None:
        if (key := json.dumps(vars(trial.setup))) in self._tried:
            return
        self._tried.add(key)
        with about(_place(trial.part, trial.item.where, trial.factors)):
            game = self.stage.game(trial, lambda _: None, title="")
            if not game.limit:
                raise ValueError("this task might never end: set arguments.max_episode_steps")
            game.draw(Sketch(game.words))
            shown = shown_in(trial.setup)
            sentences = game.goal() * ("goal" in shown) + game.scoring() * ("score" in shown)
            self._possible |= dict.fromkeys(game.goal() + game.scoring())
            self._task(trial.setup, cast(TaskEnv, game.env.unwrapped), shown, sentences)

    def _demo(self, part: Demo, levels: Levels) -> None:
        with about(_place(part, part.where, levels)):
            self.stage.demonstration(part, levels, "").draw(Sketch())
            setup, shown = self.stage.demo_setup(part, levels)
            self._task(setup, cast(TaskEnv, make_env(setup).unwrapped), shown, demonstration.PHRASES)

    def _task(self, setup: Setup, env: TaskEnv, shown: tuple[str, ...], sentences: Iterable[str]) -> None:
        own = phrases_in(env, shown)
        variables = picture_of(env.task).variables(env.settings)
        self._has_own_task |= bool(ENTRIES[env.name].source)
        self._possible |= dict.fromkeys([*phrases_in(env, SHOWABLE), *variables])
        self._written |= dict.fromkeys(setup.names or (), "names")
        covered = [pattern_of(phrase) for phrase in own if _is_template(phrase)]
        own += [each for each in sentences if not any(pattern.fullmatch(each) for pattern in covered)]
        self._note(setup, [each for each in own if not (setup.names and each in variables)])

    def _note(self, setup: Setup, seen: Iterable[str]) -> None:
        for phrase in seen:
            self.ours[phrase] = self.ours.get(phrase, True) and _is_replaced(phrase, setup)
        self._written |= {wording: f'words."{phrase}"' for phrase, wording in setup.words.items()}

    def _unused(self) -> list[str]:
        known = [*self.ours, *self._possible]
        patterns = [pattern_of(phrase) for phrase in known if blanks(phrase)]
        given = dict.fromkeys(phrase for setup in _setups(self._study) for phrase in setup.words)

        def replaces_something(key: str) -> bool:
            if blanks(key):
                return key in known or any(map(pattern_of(key).fullmatch, known))
            return key in known or any(pattern.fullmatch(key) for pattern in patterns)

        unused = [key for key in given if not replaces_something(key)]
        missed = [phrase for phrase in self.unreplaced() if phrase not in given]
        for key in unused:
            if close := difflib.get_close_matches(key, missed, n=1, cutoff=0.8):
                raise ValueError(f'words."{key}" is no phrase of ours (did you mean "{close[0]}"?)')
        return [] if self._has_own_task else unused


def _has_words(phrase: str) -> bool:
    return any(sign.isascii() and sign.isalpha() for sign in filled(phrase, dict.fromkeys(blanks(phrase), "")))


def _is_replaced(phrase: str, setup: Setup) -> bool:
    return phrase in setup.words or any(pattern_of(key).fullmatch(phrase) for key in setup.words if _is_template(key))


def _is_template(phrase: str) -> bool:
    """Whether it is a sentence with blanks. A shorter phrase, such as "{a} or {b}", would match almost anything."""
    return bool(blanks(phrase)) and len(phrase.split()) > 4


def _setups(study: Study) -> Iterator[Setup]:
    yield study.setup
    yield from (setup for levels in (*study.between.values(), *study.within.values()) for setup in levels.values())
    yield from (part.setup for part in study.parts if isinstance(part, Played))
    yield from (item.setup for part in study.parts if isinstance(part, Trials) for item in part.items)


def _place(part: Played, where: str, levels: Levels) -> str:
    said = [f"{factor} = {level}" for factor, level in levels.items() if factor not in part.ignore]
    return where + f" in {part.where}" * (not where.startswith(part.where)) + f" at {', '.join(said)}" * bool(said)
