FROM node:24-slim AS build
WORKDIR /app
COPY . .
RUN ONNXRUNTIME_NODE_INSTALL=skip npm ci && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
ENV NODE_ENV=production TOOLCRIB_MODELS=/data/models
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY --from=build /app/src/base/packages.cjs /app/src/base/
RUN ln -s /app/dist/cli.js /usr/local/bin/toolcrib && install -d -o node -g node -m 700 /data
USER node
VOLUME /data
EXPOSE 7420
HEALTHCHECK --interval=5s --start-period=30s CMD ["node", "-e", "fetch('http://127.0.0.1:7420/readyz').then((response) => process.exit(response.ok ? 0 : 1))"]
ENTRYPOINT ["toolcrib"]
CMD ["serve", "--host", "0.0.0.0", "--config", "/config/toolcrib.yaml", "--data", "/data"]
