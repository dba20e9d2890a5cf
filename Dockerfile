# One image for the web server and for the workers.
FROM python:3.12-slim AS build
COPY . /source
RUN python -m venv /opt/pixsift && /opt/pixsift/bin/pip install --no-cache-dir "/source[team,s3,gs,az,hf]"

FROM python:3.12-slim
COPY --from=build /opt/pixsift /opt/pixsift
RUN useradd --uid 10001 --no-create-home --home-dir /data pixsift \
    && install -d -o pixsift -g pixsift -m 700 /data
ENV PATH=/opt/pixsift/bin:$PATH PIXSIFT_HOME=/data/home HF_HOME=/data/models
USER 10001
WORKDIR /data
EXPOSE 8420
CMD ["pixsift", "serve", "--host", "0.0.0.0", "--port", "8420"]
