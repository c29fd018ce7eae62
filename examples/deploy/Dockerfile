# For a folder that holds app.py and a built wheel of agent-channels.
FROM python:3.13-slim

RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        chromium fonts-inter fonts-noto-core fonts-noto-cjk fonts-noto-color-emoji \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /app
COPY agent_channels-*.whl .
RUN pip install --no-cache-dir "$(echo agent_channels-*.whl)[postgres,anthropic]"

COPY *.py ./
RUN useradd --create-home bot
USER bot
CMD ["uvicorn", "app:app", "--host", "0.0.0.0", "--port", "8000"]
