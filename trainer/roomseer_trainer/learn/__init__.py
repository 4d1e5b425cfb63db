"""The learning algorithms, which take arrays and give parameters.

Section, equation and box numbers refer to "the book": Sebe, Cohen, Garg and Huang, *Machine Learning in
Computer Vision* (2005).
"""
