"""Why is this the prediction?"""
