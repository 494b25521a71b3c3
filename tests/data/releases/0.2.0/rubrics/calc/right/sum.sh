sed -i '2s/a - b/sum([a, b])/' calc.py
