"""Every limit, declared once. GMP and FLINT abort when memory runs out, so sizes are checked first."""

# Numbers and formulas that users write.
MAX_NUMBER_DIGITS = 1_000_000
MAX_EXPONENT = 10_000
MAX_NESTING = 100
MAX_MODULUS_DIGITS = 1_000

# Answers. A fraction's length is that of its denominator.
MAX_FRACTION_DIGITS = 10_000_000
MAX_TOTAL_DIGITS = 2_000_000_000
MAX_DECIMAL_PLACES = 1_000_000
MAX_FORMULA_DEGREE = 10_000
MAX_FORMULA_DIGITS = 1_000_000
MAX_FORMULA_TERMS = 1_000_000
MAX_SYMBOLS = 200
MAX_FACTORED_DEGREE = 300  # a longer polynomial has only its repeated factors taken out

# The roulette. Its formulas have a degree of up to players^2 / 2.
MAX_PLAYERS = 100_000
MAX_SYMBOLIC_PLAYERS = 50
MAX_BOUND_WORK = 10**13  # states times bits, for bounds past the compiled precisions
MAX_SWEEP_CHAMBERS = 20_000

# The dice duel. Its chain has sides^2 moves.
MAX_SIDES_DIGITS = 1_000
MAX_POWER_WORK = 10**9  # bits of a decimal times bits of the exponent
MAX_CHAIN_SIDES = 1_000_000
MAX_EXPLAINED_SIDES = 12

# Chains. MAX_STATES is the default of `max_states`.
MAX_STATES = 2_000_000
MAX_COMPILED_STATES = 30_000_000  # the default while a step function runs compiled
MAX_COMPILED_MOVES = 250_000_000  # likewise
MAX_COMPILED_BYTES = 2_700_000_000  # likewise
MAX_SWEPT_CELLS = 2_000_000_000  # of the box around a game that is solved as it is walked
MAX_WALKED_BYTES = 1_500_000_000  # for the values that such a walk keeps
MAX_COUNTER_STATES = 50_000  # of an endless game, before its rules are the same and down from its start
MAX_MOVES_PER_STATE = 25  # on average, as a multiple of `max_states`
MAX_BYTES_PER_STATE = 500  # likewise, for states and chances that grow; never under that of MAX_STATES
MAX_FACTOR_ENTRIES = 500_000_000  # of an LU factorisation modulo a prime
MAX_STEPPING_WORK = 10**9  # moves followed for a number of steps
MAX_LISTED_LENGTHS = 1_000_000
MAX_TABLE_ENTRIES = 10_000_000  # the rows of a table of states, over all starts
MAX_SCORED_MOVES = 5_000_000  # between pairs of a state and a score so far
MAX_MOMENT = 5_000
MAX_UNROLLED_SIZE = 60_000_000  # a game's states plus moves, times the steps of `within`
MAX_MIXED_DIGITS = 3_000_000  # in all the long fractions of a game with simultaneous turns
MAX_BOUND_BITS = 16_384  # beyond the digits asked for, before bounds give up on a rounding boundary
MAX_EXPLAINED_STATES = 120
MAX_DIAGRAM_STATES = 30
MAX_DIAGRAM_MOVES = 60
MAX_SIMULATED_STEPS = 200_000_000

# Files, after decompression.
MAX_FILE_BYTES = 1_000_000_000
MAX_SHEET_CELLS = 20_000_000  # of a workbook's sheet, up to its last filled row and column
