# The public names. `__init__.py` reads this list.

from .api.chain import Chain as Chain
from .api.chain import Score as Score
from .api.files import read_chain as read_chain
from .api.files import read_game as read_game
from .api.files import write_chain as write_chain
from .api.functions import check as check
from .api.functions import explain as explain
from .api.functions import latex as latex
from .api.functions import plot as plot
from .api.functions import report as report
from .api.functions import simulate as simulate
from .api.game import Game as Game
from .api.proving import Proof as Proof
from .api.proving import prove_formula as prove_formula
from .base.errors import ExactProbError as ExactProbError
from .base.errors import ExactProbWarning as ExactProbWarning
from .base.errors import InputError as InputError
from .base.errors import LimitError as LimitError
from .base.errors import NoResidueError as NoResidueError
from .games.audits import audit as audit
from .games.dice import Dice as Dice
from .games.roulette.game import Roulette as Roulette
from .games.roulette.sweep import sweep as sweep
from .model.moves import Between as Between
from .model.moves import Max as Max
from .model.moves import Min as Min
from .model.moves import Simultaneous as Simultaneous
from .model.moves import weighted as weighted
from .numbers.answers import decimal as decimal
from .numbers.answers import residue as residue
from .numbers.answers import to_sympy as to_sympy
from .proofs.guess import Guess as Guess
from .proofs.guess import guess_formula as guess_formula

__version__: str
