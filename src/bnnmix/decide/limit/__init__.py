"""Which value will nearly all results exceed?"""
