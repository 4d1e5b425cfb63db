"""The JSON API that the dashboard's page calls.

Large answers are `JSONResponse`s, which spares FastAPI's slow walk over them.
"""
