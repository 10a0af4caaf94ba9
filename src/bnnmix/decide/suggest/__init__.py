"""Which experiments should I run next?"""
