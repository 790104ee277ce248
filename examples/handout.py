"""A worked solution to hand out: two players and a six-shooter (MathWorld, "Russian Roulette").

python examples/handout.py > handout.tex && pdflatex handout.tex
"""

from exactprob import Roulette, explain, latex

print(latex(explain(Roulette(2, hit="1/6"), seat=0), standalone=True))
