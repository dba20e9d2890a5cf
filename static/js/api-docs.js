// With no validator, the page asks nothing of any other host.
SwaggerUIBundle({ url: "/api/v1/openapi.json", dom_id: "#api-docs", validatorUrl: null });
