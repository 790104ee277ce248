"""Which scores are possible, with what chances, and their quantiles."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any, cast

from gmpy2 import mpq

from exactprob.arithmetic.rationals import brief
from exactprob.errors import InputError, LimitError
from exactprob.linear import masks
from exactprob.linear.domains.base import Domain
from exactprob.linear.intervals import Interval
from exactprob.linear.ladder import CostEstimate, Finished, Form, Nested, decide, evaluate
from exactprob.linear.scalars import Scalar
from exactprob.model.model import Distribution
from exactprob.model.states import mention
from exactprob.questions.h_transform import HTransform
from exactprob.questions.score_unfolding import Number, Unfolding, plain, unfold
from exactprob.questions.scoring import Scoring
from exactprob.questions.tables import check_rows

_BITS = 64
_FIRST_SCORES = 16  # a quantile of infinitely many looks at about as many, and then at twice as many


class Scores:
    """All that needs the scores to be numbers."""

    def __init__(self, scoring: Scoring) -> None:
        self._scoring = scoring

    def obstacle(self, is_cut: bool) -> str | None:
        """Why there is no distribution, even if it `is_cut` off at some score."""
        if self._scoring.formulas:
            return "the scores have symbols, and so no order; give them values, or ask for the moments"
        if (state := self.growing) is None:
            return None
        named = mention(self._scoring.process.model.states[state])
        cause = f"a cycle through state {named} makes the scores infinitely many"
        if self._least_reward < 0:
            signs = "of both signs" if max(self._rewards) > 0 else "negative"
            way_out = (
                "limit the steps with within" if max(self._rewards) > 0 else "count them as costs above 0"
            )
            return f"{cause}, and the rewards are {signs}; {way_out}, or ask for the moments"
        return None if is_cut else f"{cause}; name the highest to list, with up_to or --up-to"

    @cached_property
    def growing(self) -> int | None:
        """A state on a cycle whose rewards do not add up to 0. With none, the scores are finitely many."""
        scoring = self._scoring
        if scoring.within is not None or not scoring.has_reward:
            return None
        for state in masks.members(scoring.reached):
            if any(amount for target, _, amount in scoring.moves(state) if target == state):
                return state
        plan = scoring.system.plan(scoring.process.start_mask, masks.everything(scoring.process.size))
        for begin, end in zip(plan.begins, plan.ends, strict=True):
            component = set(plan.states[begin:end])
            totals = {min(component): mpq(0)}  # on some way from there; every other way must agree
            for state in (waiting := list(totals)):
                for target, _, amount in scoring.moves(state):
                    if target in component and target not in totals:
                        totals[target] = totals[state] + amount
                        waiting.append(target)
                    elif target in component and totals[target] != totals[state] + amount:
                        return min(component)
        return None

    def chances(
        self, form: Form, up_to: mpq | None, shaped: Callable[[dict[Any, Any], Domain[Any]], Nested[Any]]
    ) -> list[Nested[Finished]]:
        """For each start, what `shaped` makes of the chances of the scores up to that one."""
        unfoldings = self._unfolded(self._scoring.process.starts, up_to)
        rows = max(len({outcome.score for outcome in each.outcomes}) for each in unfoldings)
        check_rows(self._scoring.process, rows)
        self._scoring.check_places(form.places, rows)

        def compute(domain: Domain[Any]) -> Nested[Any]:
            transform = HTransform(self._scoring.process, domain)
            return [shaped(each.chances(transform), domain) for each in unfoldings]

        return cast(list[Nested[Finished]], evaluate(compute, form, self._cost(unfoldings)))

    def possible(self, up_to: mpq | None) -> list[Number]:
        """From the first start."""
        return sorted(
            {each.score for each in self._unfolded(self._scoring.process.starts[:1], up_to)[0].outcomes}
        )

    def quantile(self, start: Distribution, share: mpq) -> Number | None:
        """The least score whose chance of not being exceeded is at least the share. None is infinity."""
        if self._scoring.process.model.formulas:
            raise InputError(
                "a quantile depends on the symbols; give them values, or ask for the distribution"
            )
        self._check(is_cut=True)
        if self.growing is None:
            return self._least(self._unfolded([start], None)[0], share, is_whole=True)
        scoring = self._scoring
        if share == 1:
            alone = Scores(replace(scoring, process=scoring.process.from_start(start)))
            return alone.quantile(start, share) if alone.growing is None else None
        span = _FIRST_SCORES * min(filter(None, self._rewards))
        while (
            found := self._least(self._unfolded([start], self._least_payoff + span)[0], share, False)
        ) is None:
            span *= 2
        return found

    def _least(self, unfolding: Unfolding, share: mpq, is_whole: bool) -> Number | None:
        scores = sorted({outcome.score for outcome in unfolding.outcomes})
        if not scores or share in (0, 1):
            return scores[-int(share)] if scores else None

        def compute(domain: Domain[Scalar]) -> Nested[Scalar]:
            return list(accumulate(unfolding.chances(HTransform(self._scoring.process, domain)).values()))

        def verdict(found: Nested[Interval]) -> int | None:
            """How many scores fall short. If these are all the scores, the last one does not."""
            totals = cast(list[Interval], found)[: len(scores) - is_whole]
            short = sum(total.high < share for total in totals)
            return short if short == sum(total.low < share for total in totals) else None

        short = decide(compute, verdict, self._cost([unfolding]), _BITS)
        if short is None:
            raise LimitError(
                f"bounds cannot tell a score's chance of not being exceeded from {brief(share)}, "
                "and its fraction is past the limits; try a slightly different share"
            )
        return scores[short] if short < len(scores) else None

    def _check(self, is_cut: bool) -> None:
        if obstacle := self.obstacle(is_cut):
            raise InputError(obstacle)

    def _unfolded(self, starts: Sequence[Distribution], up_to: mpq | None) -> list[Unfolding]:
        self._check(is_cut=up_to is not None)
        scoring, unfoldings, spent = self._scoring, [], 0
        only_rises = up_to is not None and scoring.has_reward and self._least_reward >= 0
        ceiling = up_to - self._least_payoff if up_to is not None and only_rises else None
        for start in starts:
            unfoldings.append(unfold(scoring, start, up_to, ceiling, spent))
            spent += len(unfoldings[-1].system.rows.columns)
        return unfoldings

    def _cost(self, unfoldings: Sequence[Unfolding]) -> CostEstimate:
        systems = [each.system for each in unfoldings]
        size = max(system.size for system in systems), max(len(system.rows.columns) for system in systems)
        return self._scoring.process.cost(self._scoring.within or 0, unfolded=size)

    @cached_property
    def _rewards(self) -> list[mpq]:
        return [amount for row in self._scoring.rows.values() for _, _, amount in row]

    @cached_property
    def _least_reward(self) -> mpq:
        return min(self._rewards, default=mpq(0))

    @cached_property
    def _least_payoff(self) -> mpq:
        scoring = self._scoring
        lasts = (
            masks.intersection(scoring.reached, scoring.stopping)
            if scoring.within is None
            else scoring.reached
        )
        return min(plain(scoring.payoff.get(state, 0)) for state in masks.members(lasts))
