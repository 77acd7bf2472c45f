openapi: 3.0.3
info: {title: Payments, version: "1"}
servers:
  - url: https://payments.example.com
paths:
  /accounts/{account}/refunds:
    parameters:
      - {name: account, in: path, required: true, schema: {type: string}}
    post:
      operationId: createRefund
      summary: Refunds a charge.
      parameters:
        - {name: Idempotency-Key, in: header, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            encoding:
              metadata: {style: deepObject, explode: true}
            schema: {$ref: "#/components/schemas/Refund"}
      responses:
        "200":
          description: The refund.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Refund"}
    get:
      operationId: listRefunds
      summary: Lists refunds.
      parameters:
        - {name: created>, in: query, schema: {type: string, format: date, default: 2020-01-02}}
      responses:
        "200":
          description: The refunds.
          content:
            application/json:
              schema:
                type: array
                items: {$ref: "#/components/schemas/Refund"}
  /receipts:
    post:
      operationId: uploadReceipt
      requestBody:
        content:
          multipart/form-data:
            schema:
              type: object
              properties:
                file: {type: string, format: binary}
      responses:
        "204": {description: Stored.}
components:
  schemas:
    Refund:
      type: object
      required: [id, charge, amount]
      properties:
        id: {type: string, readOnly: true}
        status: {type: string, readOnly: true, enum: [pending, succeeded]}
        charge: {type: string}
        amount: {type: integer, minimum: 0, exclusiveMinimum: true, description: In cents.}
        refund_fee: {type: boolean, default: false}
        metadata:
          type: object
          additionalProperties: {type: string}
