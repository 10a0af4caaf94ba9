"""How often will this design fail?"""
