"""A participant's way through a study, from wherever they had come to. Both fronts run this one script."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

from ouenvs.drawing.words import filled
from ouenvs.play.activity import Activity
from ouenvs.play.forms import Form, Question, notice
from ouenvs.play.front import Front, Script, noted
from ouenvs.recording.episode import Episode
from ouenvs.recording.journal import Cell, Event, Response
from ouenvs.study import phrases
from ouenvs.study.design import Consent, Demo, Part, Quiz, Text, Trials
from ouenvs.study.plan import Plan, Trial
from ouenvs.study.roster import FINISHED, Progress
from ouenvs.study.staging import Stage

DECLINED, FAILED = "declined", "failed quiz"
_Stretch = Generator[Activity | Form, None, str]
"""Screens, and then the reason for which the study stops there, or ""."""
_MOST_SITTINGS = 1000  # past which they are not listed, so that reloading cannot fill the disk


class Sitting:
    """One participant, from now until they finish or leave.

    Attributes:
        words: Of their pages.
        is_noted: Whether this sitting is among their events.
        has_ended: Whether they have come to the last page.
    """

    def __init__(self, stage: Stage, plan: Plan, progress: Progress, front: Front) -> None:
        self._stage, self._study, self._plan, self._before, self._front = stage, stage.study, plan, progress, front
        self.words, self._points = stage.page_words(plan.factors), progress.points
        self.is_noted = not progress.ending and len(progress.sittings) < _MOST_SITTINGS
        self.has_ended = False
        practice = sum(trial.part.practice for trial in plan.trials)
        self._blanks: dict[str, object] = {"trials": len(plan.trials) - practice, "practice_trials": practice}

    def script(self) -> Script:
        """Its last page comes only once all is on the disk."""
        ending = self._before.ending
        if self.is_noted:
            self._front.keep(Event("opened", {"front": self._front.name, "study": self._study.digest}), wait=False)
        if not ending:
            ending = (yield from self._parts()) or FINISHED
            if ending == FINISHED:
                self._front.keep(Event("finished", {"bonus": self._bonus()} if self._study.bonus else {}))
        self.has_ended = True
        yield self._last_page(ending)

    def _parts(self) -> _Stretch:
        before, plan = self._before, self._plan
        if 0 < before.trials < len(plan.trials):
            heading, sentence = phrases.WELCOME
            yield self._form(notice(self.words, heading, sentence.format(n=before.trials, m=len(plan.trials))))
        reached = plan.parts.index(plan.trials[before.trials - 1].part) if before.trials else 0
        for part in plan.parts[reached:]:
            if isinstance(part, Trials):
                for index in (index for index, trial in enumerate(plan.trials) if trial.part is part):
                    yield from self._trial(index)
            elif part.name not in before.passed and (reason := (yield from self._page(part))):
                return reason
        return ""

    def _page(self, part: Part) -> _Stretch:
        if isinstance(part, Quiz):
            return (yield from self._quiz(part))
        yield (screen := self._screen(part))
        responses = _responses(part, screen) if isinstance(screen, Form) else []
        if isinstance(part, Consent):
            agrees = responses[0].answer == self.words.say(phrases.CONSENT[0])
            responses = [replace(responses[0], answer="yes" if agrees else "no")]
            if not agrees:
                self._front.keep(*responses, Event("stopped", {"reason": DECLINED}))
                return DECLINED
        self._front.keep(*responses, Event("passed", {"part": part.name}))
        return ""

    def _screen(self, part: Part) -> Activity | Form:
        if isinstance(part, Demo):
            demos = [each for each in self._plan.parts if isinstance(each, Demo)]
            title = self._title(part.title, phrases.EXAMPLE, demos.index(part), len(demos))
            return self._stage.demonstration(part, self._plan.factors, title)
        assert isinstance(part, Text)
        questions = part.questions
        if isinstance(part, Consent):
            questions = (Question(name=part.name, text="", options=tuple(map(self.words.say, phrases.CONSENT))),)
        return self._form(part.text, questions, button=part.button)

    def _quiz(self, quiz: Quiz) -> _Stretch:
        attempt = self._before.attempts.get(quiz.name, 0)
        while True:
            yield (form := self._form(quiz.text, quiz.questions, button=quiz.button))
            attempt += 1
            responses = [
                replace(each, attempt=attempt, correct=each.answer == quiz.answers[each.question])
                for each in _responses(quiz, form)
            ]
            if all(each.correct for each in responses):
                self._front.keep(*responses, Event("passed", {"part": quiz.name}))
                return ""
            if attempt >= quiz.attempts:
                self._front.keep(*responses, Event("stopped", {"reason": FAILED}))
                return FAILED
            self._front.keep(*responses)
            yield self._form(notice(self.words, *phrases.NOT_QUITE))
            yield from (self._screen(part) for part in self._plan.parts if part.name in quiz.review)

    def _trial(self, index: int) -> Script:
        trial, before, front = self._plan.trials[index], self._before, self._front
        part = trial.part
        alike = [i for i, other in enumerate(self._plan.trials) if other.part.practice == part.practice]
        title = self._title(
            part.title, phrases.PRACTICE if part.practice else phrases.TRIAL, alike.index(index), len(alike)
        )

        def keep(episode: Episode) -> None:
            self._points += 0 if part.practice else float(episode.notes["points"] or 0)
            front.keep(of_trial(noted(front, episode), trial, index, self._study.digest, before.begun[index]))

        def mark() -> None:
            if self.is_noted:
                front.keep(Event("began", {"episode": index}), wait=False)

        if index >= before.trials:
            if part.before:
                yield self._form(filled(part.before, {"title": title}), button="Start")
            front.take_notes()
            yield self._stage.game(trial, keep, title=title, number=index, on_first_step=mark)
        if part.ratings and index >= before.trials - 1 and index not in before.rated:
            yield (form := self._form(f"# {title}", part.ratings))
            front.keep(*(replace(each, episode=index) for each in _responses(part, form)))

    def _last_page(self, ending: str) -> Form:
        study, online = self._study, self._study.online
        if ending == FINISHED:
            bonus = [phrases.BONUS.format(n=f"{self._bonus():.2f}")] if study.bonus else []
            text, code, link = study.end, online.completion_code, online.completion_url
            text = text or notice(self.words, *phrases.THANKS, *bonus)
        else:
            text, code, link = study.stopped, online.stopped_code, online.stopped_url
            text = text or notice(self.words, *phrases.STOPPED)
        if self._front.name != "browser":
            code = link = ""
        text += f"\n\n{self.words.say(phrases.CODE)}" * bool(code)
        return self._form(text, button="Continue" if link else "Close", is_last=True, code=code, link=link)

    def _form(self, text: str, questions: Sequence[Question] = (), **fields: Any) -> Form:
        text = filled(text, self._blanks | {"bonus": f"{self._bonus():.2f}"})
        return Form(text=text, questions=questions, words=self.words, images=self._study.images, **fields)

    def _title(self, own: str, usual: str, index: int, count: int) -> str:
        numbers = {"n": index + 1, "m": count}
        return filled(own, numbers) if own else self.words.say(filled(usual, numbers))

    def _bonus(self) -> float:
        if self._before.bonus is not None:
            return self._before.bonus
        return self._study.bonus.of(self._points) if self._study.bonus else 0


def of_trial(episode: Episode, trial: Trial, index: int, digest: str, repeated: int = 0) -> Episode:
    """An episode with its place in a study. `repeated` is how often it had been begun before."""
    notes: dict[str, Cell] = {"trial": index, "part": trial.part.name, "repeated": repeated, "study": digest}
    return replace(episode, factors=trial.factors, notes={**notes, **episode.notes})


def _responses(part: Part, form: Form) -> list[Response]:
    return [
        Response(part=part.name, question=name, answer=each, seconds=form.seconds)
        for name, each in form.answers.items()
    ]
