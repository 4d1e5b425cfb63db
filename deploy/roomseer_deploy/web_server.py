"""The settings of the web server behind the dashboard and the preview."""

from typing import Any

import uvicorn
from fastapi import FastAPI


def server_config(app: FastAPI, **options: Any) -> uvicorn.Config:
    """It logs no request, names no software, and believes no proxy's headers."""
    return uvicorn.Config(
        app,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        **options,
    )
