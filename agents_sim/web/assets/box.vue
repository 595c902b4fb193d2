<template>
  <v-switch v-if="values.join() === 'false,true'" v-model="entry" v-bind="look"
            false-value="false" true-value="true" @change="enter" />
  <v-select v-else-if="values.length" v-model="entry" v-bind="look" :items="values" @change="enter" />
  <v-text-field v-else v-model="entry" v-bind="look" @change="enter" />
</template>

<script>
// The entry is kept here, where the frames of a model that is playing cannot overwrite it.
module.exports = {
  data() {
    return { entry: "" };
  },
  computed: {
    look() {
      const wide = this.message || [this.label, this.value].some((text) => text.length > 13);
      const { label, message } = this;
      return { label, errorMessages: message, dense: true, hideDetails: "auto", "data-wide": !!wide };
    },
  },
  watch: {
    value: { immediate: true, handler(value) { this.entry = value; } },
  },
};
</script>
