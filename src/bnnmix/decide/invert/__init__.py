"""Which input gave this reading?"""
