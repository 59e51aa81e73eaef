# From the top of the repository: docker build -f deploy/Dockerfile -t belfry .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS
ARG TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /belfry ./cmd/belfry

FROM eclipse-temurin:21-jre
RUN groupadd --gid 10001 belfry \
 && useradd --uid 10001 --gid belfry --home-dir /var/lib/belfry --no-create-home --shell /usr/sbin/nologin belfry \
 && install -d -o belfry -g belfry -m 0700 /var/lib/belfry
COPY --from=build /belfry /usr/bin/belfry
USER 10001:10001
ENV BELFRY_DATA_DIR=/var/lib/belfry BELFRY_LISTEN=0.0.0.0:9000
VOLUME /var/lib/belfry
EXPOSE 9000
ENTRYPOINT ["belfry"]
CMD ["serve"]
