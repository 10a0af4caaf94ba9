"""Which setting should I use now?"""
